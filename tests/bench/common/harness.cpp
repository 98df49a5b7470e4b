#include "common/harness.hpp"

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <limits>
#include <stdexcept>

namespace bench {
namespace {

// Remembered, so that asking for them is no MPI call beside a runtime's own.
int own_rank = 0;
int rank_count = 1;

}  // namespace

int run_with_mpi(int argc, char** argv, Threads threads,
                 const std::function<void(const Arguments&)>& program) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv,
                  threads == Threads::several ? MPI_THREAD_SERIALIZED : MPI_THREAD_SINGLE,
                  &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
  try {
    program(Arguments(argv + 1, argv + argc));
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  return MPI_Finalize();
}

int rank() { return own_rank; }
int ranks() { return rank_count; }

double max_over_ranks(double value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

Index sum_over_ranks(Index value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  return value;
}

void require(bool holds, std::string_view complaint) {
  if (!holds) throw std::runtime_error(std::string(complaint));
}

double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double seconds_on_all_ranks(const std::function<void()>& work) {
  MPI_Barrier(MPI_COMM_WORLD);
  return max_over_ranks(seconds_of(work));
}

double best_of(Index runs, const std::function<double()>& timed_run) {
  double best = std::numeric_limits<double>::infinity();
  for (Index run = 0; run < runs; ++run) best = std::min(best, timed_run());
  return best;
}

Index peak_resident_bytes() {
  // getrusage would count the launcher's memory from before exec.
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "VmHWM:") continue;
  Index kibibytes = 0;
  require(static_cast<bool>(status >> kibibytes), "/proc/self/status has no VmHWM");
  return kibibytes * 1024;
}

void report(std::string_view name, double value) {
  if (rank() == 0) std::cout << name << '=' << std::setprecision(17) << value << '\n';
}

}  // namespace bench
