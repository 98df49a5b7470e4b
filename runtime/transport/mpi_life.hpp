#pragma once

namespace tegula {

/// Initialises MPI unless the program has, and then finalises it when the process ends.
void start_mpi();

/// While a world is open, other ranks may be waiting for this one, so an exit does not finalise.
void note_open_world(bool is_open);

/// Offers a spare communicator of all ranks, by its Fortran handle, on which they can meet as they
/// exit. Returns whether it was taken. Making one at start-up would hang beside another build.
bool keep_for_exit(int communicator);

}  // namespace tegula
