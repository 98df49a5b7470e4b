#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "api/checkpoint/store.hpp"
#include "graph/graph.hpp"

namespace tegula::job {

/// Decides when a job saves, and sees that it stops soon after a signal.
///
/// Left alone, the interpreter would reach the job's end long before the work does. So the work is
/// handed on in stretches that end between statements, and the interpreter stays one stretch ahead.
/// Where memory allows, the snapshot at the end of each stretch is held until a later one has been
/// reached, and a stop that cannot wait for a long statement falls back on it.
class Checkpointer {
 public:
  Checkpointer(const std::string& folder, const CheckpointOptions& options);
  Checkpointer(const Checkpointer&) = delete;
  Checkpointer& operator=(const Checkpointer&) = delete;
  ~Checkpointer();

  std::optional<checkpoint::Snapshot> restore();
  const std::string& newest() const { return store_.newest(); }

  /// Call between statements, where the graph is sealed. Throws an error of kind `stopped` to
  /// unwind the interpreter, as any tensor call may; then call `stop`.
  void offer(bool starts_round, const std::function<checkpoint::Snapshot()>& take_snapshot);
  /// Saves what is newer than the last checkpoint, and throws the error that ends the job.
  [[noreturn]] void stop();
  /// The job has ended well.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  struct Stretch {
    std::shared_ptr<Outcome> done;
    /// None if it is too large to hold, or out of date.
    std::optional<checkpoint::Snapshot> snapshot;
  };

  bool should_save() const;
  bool is_worth_a_look(bool starts_round, bool is_due, Clock::time_point now) const;
  /// Ends a stretch here if it can, and saves if that is due. Says whether it has saved.
  bool look(checkpoint::Snapshot snapshot, bool starts_round, bool is_due);
  bool can_hand_on(const checkpoint::Footprint& footprint, bool starts_round) const;
  /// Warns, once, of a checkpoint that has been due for long.
  void put_off(Index line, const checkpoint::Footprint& footprint);
  /// Hands the pending work on, and waits for the stretch before it.
  void end_stretch(std::optional<checkpoint::Snapshot> snapshot);
  void save(checkpoint::Snapshot snapshot);
  void before_replacing();
  /// A thread's body: interrupts the interpreter when a stop has waited too long.
  void watch_for_stop();
  void set_interruptible(bool allowed);

  Graph& graph_ = Graph::current();
  checkpoint::Store store_;
  double stretch_work_;
  double work_at_look_ = 0;
  double work_at_stretch_ = 0;
  Clock::time_point stretch_start_ = Clock::now();
  /// Snapshots take time, so those that nothing calls for are spaced by what the last one took.
  Clock::time_point next_look_{};
  /// How often the checkpoint that is due has been put off.
  Index refusals_ = 0;
  Clock::time_point warning_time_{};
  /// No statement has run since the start, or since the checkpoint that the job resumed.
  bool is_at_start_ = true;

  // Shared with the thread.
  std::mutex mutex_;
  std::condition_variable ended_;
  std::deque<Stretch> stretches_;
  /// How many of them had been done when the work was interrupted.
  std::size_t stretches_done_ = 0;
  bool is_interruptible_ = false;
  bool has_ended_ = false;
  std::thread thread_{[this] { watch_for_stop(); }};
};

}  // namespace tegula::job
