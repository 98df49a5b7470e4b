#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include <tegula/session.hpp>

#include "session/collective.hpp"
#include "session/event_loop.hpp"
#include "session/progress_bar.hpp"
#include "session/rank_driver.hpp"
#include "session/start_up.hpp"
#include "session/watch.hpp"

namespace tegula {

/// The threads of one rank. Whichever of them is between tasks polls the transport and serves the
/// manager, under one lock; the event loop does so only while all of them are inside kernels or
/// compile one.
class Engine final : public Backend {
 public:
  Engine(Rank rank, World& world, const Agreement& agreement);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  /// `join` must have returned.
  ~Engine() = default;

  void begin() override;
  void submit(Submission submission) override;
  void wait(const Outcome& outcome, bool urgent) override;
  FailurePtr take_failure(const Outcome& outcome) override;

  /// For the program's own thread: a message to another rank's `mailbox`.
  void send_to_program(Rank to, Channel channel, const Words& words);
  CollectiveMailbox& mailbox() { return mailbox_; }

  /// On rank 0, once the manager is idle: tells every rank to stop.
  void stop_all();
  /// Returns when this rank has stopped. The statistics are whole on rank 0 only.
  Stats join();
  /// After `join`: whether the trace or the report could not be written.
  bool has_lost_files() const { return has_lost_files_; }

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  /// Runs `body`. An exception there is a fault of the runtime, and ends the job.
  void guarded(const auto& body) noexcept {
    try {
      body();
    } catch (const std::exception& error) {
      abort_job(error);
    }
  }

  // engine.cpp: the compute threads' loop, and the timer that stands in for it.
  void work(int thread);
  void run(Job& job, int thread, Lock& lock);
  /// Moves messages and serves the manager. False if there was nothing to do.
  /// Unless it `may_compile`, it leaves the device alone.
  bool communicate(Clock::time_point now, bool may_compile = true);
  /// The same for the device. Moves `now` on.
  bool serve_device(Clock::time_point& now);
  /// Locks ahead of the idle thread, whose polling would otherwise starve a sleeper on the lock.
  void claim(Lock& lock, int tries_before_sleep);
  void rest(Lock& lock, Clock::time_point now);
  EventLoop::Delay tick();
  /// Gets some thread to look at an event that came from outside.
  void wake();

  // engine_program.cpp: the program's own thread.
  Lock lock_for_program();
  /// Does a compiled function's work on the thread that waits for it, which saves waking another.
  void help(const Outcome& outcome, Lock& lock);

  // engine_services.cpp: what blocks, on a disk or in a device's compiler.
  RankDriver::Services services();
  void serve_device_in_background();
  /// The caller has the lock, which is let go for the time of the work, as for a kernel.
  void compile_unlocked(const std::function<void()>& work);

  // engine_life.cpp: the start and the end.
  void hear(Rank from, WordSpan message);
  void say_farewell_if_done();
  void abort_job(const std::exception& error);

  Rank rank_;
  World& world_;
  watching::Watch watch_;
  Transport& transport_;
  bool may_spin_;
  SpillFile spill_file_;
  CollectiveMailbox mailbox_;

  std::mutex mutex_;
  std::atomic<int> lock_claims_ = 0;
  RankDriver driver_;
  /// One idle thread watches the transport, and the others are parked.
  std::condition_variable watcher_wake_;
  std::condition_variable parked_wake_;
  bool has_watcher_ = false;
  /// What the program is blocked on, if anything.
  const Outcome* awaited_ = nullptr;
  Index parked_ = 0;
  Index in_kernels_ = 0;
  Index threads_wanted_;
  Clock::time_point last_poll_;
  Clock::time_point last_activity_;
  Clock::time_point last_report_;
  /// No thread was woken for the last submission.
  bool is_left_to_waiter_ = false;
  bool is_compiling_ = false;
  bool device_service_is_posted_ = false;
  bool stopping_ = false;
  bool said_farewell_ = false;
  bool stopped_ = false;
  bool has_lost_files_ = false;

  Stats stats_;
  Index farewells_ = 0;
  Clock::duration busy_time_{};
  Clock::time_point device_free_since_;
  Clock::duration manager_time_{};
  std::optional<Clock::time_point> first_node_;
  Clock::time_point last_completion_;
  std::optional<ProgressBar> bar_;

  EventLoop loop_;
  std::vector<std::thread> threads_;
};

}  // namespace tegula
