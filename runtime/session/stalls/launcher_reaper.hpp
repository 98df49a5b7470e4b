#pragma once

namespace tegula::watching {

/// Call just before aborting a job on several hosts. Open MPI's mpirun waits for its daemon on
/// every host, and so would outlive the job by TCP's quarter of an hour if one is cut off. If this
/// process descends from mpirun, this leaves a shell behind that kills it unless it ends in ten
/// seconds.
void reap_launcher_if_it_lingers();

}  // namespace tegula::watching
