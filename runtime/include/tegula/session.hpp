#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <tegula/options.hpp>
#include <tegula/shape.hpp>

namespace tegula {

/// An MPI communicator, named so that this header needs no MPI:
/// `Communicator{MPI_Comm_c2f(comm)}`.
struct Communicator {
  int fortran_handle;
};

/// What one rank did.
struct RankStats {
  Index tasks = 0;
  double busy_seconds = 0;
  Index bytes_sent = 0;
  Index bytes_received = 0;
  Index peak_bytes = 0;
  Index spilled_bytes = 0;
  Index messages = 0;
  std::string device_name{};  ///< Of its GPU; empty if it has used none.
  Index device_tasks = 0;     ///< Those of `tasks` that ran there.
  Index device_peak_bytes = 0;
  Index bytes_uploaded = 0;
  Index bytes_downloaded = 0;
  Index evicted_bytes = 0;  ///< Those that left the GPU to make room.
};

/// What a session did; `--stats` writes the same fields.
struct Stats {
  Index ranks = 0;
  Index tasks = 0;
  Index messages = 0;
  double seconds = 0;  ///< From the first graph node to the last completion.
  double manager_seconds = 0;
  std::vector<RankStats> per_rank;
  std::string device{};  ///< See `current_device`.
  /// Tasks that were meant for a GPU and ran on the CPU, by the name of the kernel that it lacks.
  std::map<std::string, Index> cpu_fallbacks{};
};

/// The runtime, for a program that owns `main`. Every rank makes one; rank 0 alone makes tensors.
/// A process has one session at a time, and one thread at a time may use its tensors.
class Session {
 public:
  /// Uses MPI if a launcher started the program or MPI is initialised, and otherwise threads.
  explicit Session(const Options& options = {});
  /// Runs on the ranks of `communicator`. MPI must provide `MPI_THREAD_SERIALIZED`, or
  /// `MPI_THREAD_MULTIPLE` if the program calls MPI itself while the session lives.
  explicit Session(Communicator communicator, const Options& options = {});
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  /// Calls `finish`, and prints an error that it cannot throw.
  ~Session();

  /// This process's rank, and how many there are.
  int rank() const;
  int ranks() const;

  /// On rank 0: finishes pending work, stops every rank, and throws an error that nobody waited
  /// for. On the others: works until then. Returns the statistics, which only rank 0 has.
  Stats finish();

 private:
  friend struct SessionAccess;
  class State;
  std::unique_ptr<State> state_;
};

/// Runs `program` on rank 0 while every rank works, then finishes pending work and stops every
/// rank. Prints any error, and returns the status for `main` to return.
int run(int argc, char** argv, const std::function<void()>& program, const Options& options = {});

/// Waits for all work so far, and throws an error that nobody waited for.
void synchronize();

/// Drops the work that has not started and waits for the rest. Reading a value that was cut short
/// throws an error of kind `cancelled`. The session stays usable.
void cancel();

/// How many ranks the current session has.
int rank_count();

}  // namespace tegula
