#include "session/engine.hpp"

#include <algorithm>

#include "session/pacing.hpp"

namespace tegula {

using namespace std::chrono_literals;

void Engine::wake() {
  last_activity_ = Clock::now();
  if (has_watcher_) {
    watcher_wake_.notify_one();
  } else if (parked_ > 0) {
    parked_wake_.notify_one();
  } else if (in_kernels_ == threads_wanted_ && driver_.manager_needs_service()) {
    loop_.post([this] { tick(); });
  }
}

bool Engine::serve_device(Clock::time_point& now) {
  bool active = false;
  do {
    if (!driver_.device_has_jobs()) device_free_since_ = now;
    active = driver_.serve_device() || active;
    now = Clock::now();
  } while (driver_.has_device_requests());
  return active;
}

bool Engine::communicate(Clock::time_point now, bool may_compile) {
  last_poll_ = now;
  bool active = driver_.poll();
  if (driver_.device_needs_service() && may_compile) active = serve_device(now) || active;
  if (driver_.report_is_due(now - last_report_ >= pacing::report_interval)) {
    driver_.send_report();
    last_report_ = now;
  }
  if (driver_.manager_needs_service()) {
    const auto start = Clock::now();
    const bool has_completions = driver_.has_reports();
    driver_.serve_manager();
    now = Clock::now();
    manager_time_ += now - start;
    if (auto* recorder = watch_.recorder()) recorder->manager_served(start, now);
    if (has_completions) last_completion_ = now;
    if (driver_.has_device_requests() && may_compile) serve_device(now);
    active = true;
  }
  if (stopping_) say_farewell_if_done();
  if (active) last_activity_ = now;
  return active;
}

void Engine::work(int thread) {
  Lock lock(mutex_);
  auto now = Clock::now();
  while (!stopped_) {
    Worker& worker = driver_.worker();
    const bool is_due = worker.ready_count() == 0 || now - last_poll_ >= pacing::poll_interval ||
                        driver_.has_device_requests();
    const bool active = is_due && communicate(now);
    // The program's thread may have taken this one's place.
    Job* job = in_kernels_ < threads_wanted_ ? worker.start_next() : nullptr;
    if (job != nullptr) {
      run(*job, thread, lock);
      now = last_activity_;
      continue;
    }
    // Tasks that were skipped for a failure may have left something to send.
    driver_.serve_worker();
    if (!active && !stopped_ && !driver_.has_device_requests()) rest(lock, now);
    now = Clock::now();
  }
  parked_wake_.notify_all();
  watcher_wake_.notify_all();
}

void Engine::run(Job& job, int thread, Lock& lock) {
  Worker& worker = driver_.worker();
  driver_.serve_worker();
  // Another thread takes the next ready task, or else the watch.
  const bool needs_watch = world_.size() > 1 || driver_.device_needs_service();
  if (parked_ > 0 && (worker.ready_count() > 0 || (!has_watcher_ && needs_watch))) {
    parked_wake_.notify_one();
  } else if (has_watcher_ && (worker.ready_count() > 0 || driver_.device_needs_service())) {
    watcher_wake_.notify_one();
  }
  auto* recorder = watch_.recorder();
  if (recorder != nullptr) recorder->sample_memory();
  ++in_kernels_;
  lock.unlock();
  const auto start = Clock::now();
  JobResult result = run_kernel(job);
  const auto end = Clock::now();
  claim(lock, may_spin_ && threads_wanted_ > 1 ? pacing::lock_tries : 0);
  --in_kernels_;
  busy_time_ += end - start;
  last_activity_ = end;
  if (recorder != nullptr) recorder->task_ran(job, thread, start, end, result.fault.has_value());
  const Cause cause = worker.publish(job, std::move(result));
  if (!worker.instructions().messages.empty()) driver_.serve_worker();
  worker.retire(job, cause);
  driver_.serve_worker();
}

void Engine::claim(Lock& lock, int tries_before_sleep) {
  if (lock.try_lock()) return;
  lock_claims_.fetch_add(1, std::memory_order_relaxed);
  for (int tries = 0; tries < tries_before_sleep && !lock.try_lock(); ++tries) {
    std::this_thread::yield();
  }
  if (!lock.owns_lock()) lock.lock();
  lock_claims_.fetch_sub(1, std::memory_order_relaxed);
}

void Engine::rest(Lock& lock, Clock::time_point now) {
  if (has_watcher_) {
    ++parked_;
    parked_wake_.wait(lock);
    --parked_;
    return;
  }
  has_watcher_ = true;
  const auto idle_for = now - last_activity_;
  const bool device_is_busy = driver_.device_needs_service();
  const bool expects_more = world_.size() > 1 || in_kernels_ > 0 || device_is_busy;
  if (may_spin_ && expects_more &&
      idle_for < (device_is_busy ? pacing::device_spin_time : pacing::spin_time)) {
    // The program's own thread may be waiting for this core.
    const bool gives_way = idle_for > pacing::poll_interval && rank_ == manager_rank &&
                           (awaited_ == nullptr || awaited_->settled());
    lock.unlock();
    if (gives_way) std::this_thread::yield();
    while (lock_claims_.load(std::memory_order_relaxed) > 0) std::this_thread::yield();
    lock.lock();
  } else {
    const bool is_waited_on = transport_.busy() || driver_.worker().has_open_transfers();
    Clock::duration longest = is_waited_on || driver_.unreported() > 0 ? pacing::rest_when_waited_on
                                                                       : pacing::longest_rest;
    if (device_is_busy) longest = 200us;
    watcher_wake_.wait_for(lock, std::clamp<Clock::duration>(idle_for / 8, 20us, longest));
  }
  has_watcher_ = false;
}

EventLoop::Delay Engine::tick() {
  const Lock lock(mutex_);
  const auto now = Clock::now();
  if (stopped_ || (in_kernels_ == 0 && !is_compiling_))
    return now - last_activity_ < 100ms ? 2ms : 20ms;
  if (now - last_poll_ >= 500us || driver_.manager_needs_service()) {
    // Heartbeats need this thread.
    guarded([&] { communicate(now, false); });
    if (driver_.device_needs_service()) serve_device_in_background();
    if (driver_.worker().ready_count() > 0 && in_kernels_ < threads_wanted_) wake();
  }
  const bool is_waited_on = transport_.busy() || driver_.worker().has_open_transfers() ||
                            driver_.manager_needs_service() || driver_.device_needs_service();
  return is_waited_on ? pacing::tick_when_waited_on : pacing::longest_tick;
}

}  // namespace tegula
