#include "transport/mpi_life.hpp"

#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/fail.hpp"
#include "transport/launch.hpp"
#include "transport/transport.hpp"

namespace tegula {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> world_is_open = false;
bool tegula_owns_mpi = false;
MPI_Comm exit_communicator = MPI_COMM_NULL;

bool mpi_is_finalised() {
  int finalised = 0;
  MPI_Finalized(&finalised);
  return finalised != 0;
}

/// Under such a launcher Open MPI would abort in every copy, or fork a daemon for each.
bool is_sure_to_be_alone([[maybe_unused]] const Launched& launch) {
#if defined(OPEN_MPI) && !defined(TEGULA_OPEN_MPI_HAS_PMI)
  return !launch.has_pmix && std::getenv("FLUX_JOB_ID") == nullptr;
#else
  return false;
#endif
}

bool meet_at_exit(bool may_give_up) {
  if (exit_communicator == MPI_COMM_NULL) return !may_give_up;
  const auto deadline = std::chrono::steady_clock::now() + 3s;
  MPI_Request meeting = MPI_REQUEST_NULL;
  MPI_Ibarrier(exit_communicator, &meeting);
  for (;; std::this_thread::sleep_for(200us)) {
    int done = 0;
    MPI_Test(&meeting, &done, MPI_STATUS_IGNORE);
    if (done != 0) return true;
    if (may_give_up && std::chrono::steady_clock::now() > deadline) return false;
  }
}

/// Not with the session: MPI cannot start twice, and a program may run several in turn.
/// A rank that has failed finalises too if the others are leaving, so that srun reports its status
/// and not their being killed. If they do not come, they may be waiting for it, and the launcher
/// must end them.
void finalise_at_exit(int status, void* /*unused*/) {
  if (!world_is_open && !mpi_is_finalised() && meet_at_exit(status != 0)) MPI_Finalize();
}

}  // namespace

bool mpi_is_initialised() {
  int initialised = 0;
  MPI_Initialized(&initialised);
  return initialised != 0;
}

bool program_owns_mpi() { return mpi_is_initialised() && !tegula_owns_mpi; }

void start_mpi() {
  if (mpi_is_finalised()) refuse("MPI has been finalised, so no session can start");
  int provided = MPI_THREAD_SINGLE;
  if (mpi_is_initialised()) {
    MPI_Query_thread(&provided);
  } else {
    const std::optional<Launched> launch = find_launch();
    if (launch && is_sure_to_be_alone(*launch)) refuse_lone_copies(*launch);
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    tegula_owns_mpi = true;
    on_exit(finalise_at_exit, nullptr);
  }
  if (provided < MPI_THREAD_SERIALIZED) {
    refuse(
        "Tegula calls MPI from its own threads: start MPI with MPI_Init_thread and "
        "MPI_THREAD_SERIALIZED or MPI_THREAD_MULTIPLE");
  }
}

bool keep_for_exit(int communicator) {
  if (!tegula_owns_mpi || exit_communicator != MPI_COMM_NULL) return false;
  exit_communicator = MPI_Comm_f2c(communicator);
  return true;
}

void note_open_world(bool is_open) { world_is_open = is_open; }

}  // namespace tegula
