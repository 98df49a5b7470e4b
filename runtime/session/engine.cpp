#include "session/engine.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "graph/while_waiting.hpp"
#include "io/temporary_files.hpp"
#include "session/farewell.hpp"

namespace tegula {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t tasks_per_report = 256;
/// A run of tiny tasks is broken for a poll no more often than this.
constexpr auto poll_interval = 20us;
/// Completions wait so long for company, unless the rank has run out of orders.
constexpr auto report_interval = 500us;
constexpr auto spin_time = 300us;
/// A sleep would add up to a tenth to a device's tasks that are shorter than this.
constexpr auto device_spin_time = 2000us;

double seconds_in(std::chrono::steady_clock::duration time) {
  return std::chrono::duration<double>(time).count();
}

std::unique_ptr<Manager> manager_for(Rank rank, const Agreement& agreement) {
  if (rank != manager_rank) return nullptr;
  return std::make_unique<Manager>(agreement.cluster, agreement.options.policies,
                                   look_ahead_for(agreement.cluster));
}

}  // namespace

void Engine::guarded(const auto& body) noexcept {
  try {
    body();
  } catch (const std::exception& error) {
    fmt::print(stderr, "rank {} cannot go on: {}\n", rank_, error.what());
    io::abandon_temporaries();
    world_.abort();
  }
}

Engine::Engine(Rank rank, World& world, const Agreement& agreement)
    : rank_(rank),
      world_(world),
      watch_(rank, world, agreement),
      transport_(watch_.transport()),
      may_spin_(agreement.may_spin),
      spill_file_(agreement.spill_dir),
      driver_({rank, agreement.cluster[rank].threads, agreement.cluster[rank].budget,
               !agreement.spill_dir.empty(), agreement.options.policies,
               record_bytes_at(rank, world.size()), agreement.devices.opener_for(rank)},
              manager_for(rank, agreement), transport_, services()),
      threads_wanted_(agreement.cluster[rank].threads),
      last_activity_(Clock::now()) {
  stats_.ranks = world.size();
  stats_.device = name_of(agreement.graph.device);
  if (rank == manager_rank) stats_.per_rank.resize(agreement.cluster.ranks.size());
  if (rank == manager_rank && !agreement.options.quiet.value_or(false) &&
      ProgressBar::has_terminal()) {
    bar_.emplace();
    loop_.repeat(200ms, [this] {
      const Lock lock(mutex_);
      bar_->show(driver_.manager()->progress());
      return 200ms;
    });
  }
  watch_.start(driver_, mutex_, loop_);
  loop_.repeat(1ms, [this] { return tick(); });
  for (int thread = 0; thread < threads_wanted_; ++thread) {
    threads_.emplace_back([this, thread] { guarded([&] { work(thread); }); });
  }
}

RankDriver::Services Engine::services() {
  const auto use_disk = [this](const DiskRequest& request) {
    loop_.post_file_work([this, request] {
      const auto start = Clock::now();
      const DiskResult result = serve(spill_file_, request);
      const auto end = Clock::now();
      if (result.copy == nullptr) return;
      const Lock lock(mutex_);
      guarded([&] {
        if (auto* recorder = watch_.recorder()) recorder->disk_served(request, start, end);
        driver_.worker().disk_done(result);
        driver_.serve_worker();
      });
      wake();
    });
  };
  const auto commit = [this](std::unique_ptr<Effect> effect) {
    loop_.post_file_work(
        [this, held = std::make_shared<std::unique_ptr<Effect>>(std::move(effect))] {
          const FailurePtr failure = commit_effect(std::move(*held));
          const Lock lock(mutex_);
          driver_.manager()->committed(failure);
          driver_.stir_manager();
          wake();
        });
  };
  // The device keeps no times for us, so a job lasts from the end of the one before it.
  const auto ran_on_device = [this](const Job& job, bool failed) {
    const auto end = Clock::now();
    const auto start = std::exchange(device_free_since_, end);
    busy_time_ += end - start;
    if (auto* recorder = watch_.recorder()) {
      recorder->task_ran(job, watching::on_device, start, end, failed);
    }
  };
  return {use_disk, commit, [this](Rank from, WordSpan message) { hear(from, message); },
          ran_on_device, [this](const std::function<void()>& work) { compile_unlocked(work); }};
}

void Engine::compile_unlocked(const std::function<void()>& work) {
  is_compiling_ = true;
  wake();
  std::exception_ptr error;
  mutex_.unlock();
  try {
    work();
  } catch (...) {
    error = std::current_exception();
  }
  mutex_.lock();
  is_compiling_ = false;
  if (error) std::rethrow_exception(error);
}

void Engine::begin() {
  Lock lock(mutex_);
  watch_.compare_clocks(lock);
  first_node_ = last_completion_ = Clock::now();
}

Engine::Lock Engine::lock_for_program() {
  program_wants_lock_.store(true, std::memory_order_relaxed);
  Lock lock(mutex_);
  program_wants_lock_.store(false, std::memory_order_relaxed);
  return lock;
}

void Engine::submit(Submission submission) {
  const Lock lock = lock_for_program();
  is_left_to_waiter_ = submission.is_awaited && world_.size() == 1 && watch_.recorder() == nullptr;
  driver_.manager()->submit(std::move(submission));
  driver_.stir_manager();
  // A cancellation takes effect before any thread starts another task.
  last_poll_ = {};
  if (!is_left_to_waiter_) wake();
}

void Engine::wait(const Outcome& outcome, bool urgent) {
  if (outcome.settled()) return;
  Lock lock = lock_for_program();
  if (urgent) {
    driver_.manager()->await(outcome);
    driver_.stir_manager();
  }
  if (std::exchange(is_left_to_waiter_, false)) guarded([&] { help(outcome, lock); });
  if (outcome.settled()) return;
  awaited_ = &outcome;
  lock.unlock();
  outcome.block();
  lock = lock_for_program();
  awaited_ = nullptr;
}

void Engine::help(const Outcome& outcome, Lock& lock) {
  Worker& worker = driver_.worker();
  // The compute threads stay as sleepy as they were.
  const auto their_activity = last_activity_;
  while (!outcome.settled()) {
    const bool active = communicate(Clock::now());
    const bool may_start = in_kernels_ < threads_wanted_ && worker.next_is_of_a_run();
    if (Job* job = may_start ? worker.start_next() : nullptr) {
      last_activity_ = their_activity;
      run(*job, 0, lock);
      WhileWaiting::look_if_due(lock);
    } else if (!active) {
      break;
    }
  }
  last_activity_ = their_activity;
  if (!driver_.manager()->idle() || driver_.manager_needs_service() || !worker.idle()) wake();
}

FailurePtr Engine::take_failure(const Outcome& outcome) {
  const Lock lock = lock_for_program();
  if (bar_) bar_->clear();
  return driver_.manager()->take_failure(outcome);
}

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

void Engine::serve_device_in_background() {
  if (std::exchange(device_service_is_posted_, true)) return;
  loop_.post_file_work([this] {
    const Lock lock(mutex_);
    device_service_is_posted_ = false;
    guarded([this] {
      if (auto now = Clock::now(); serve_device(now)) wake();
    });
  });
}

bool Engine::communicate(Clock::time_point now, bool may_compile) {
  last_poll_ = now;
  bool active = driver_.poll();
  if (driver_.device_needs_service() && may_compile) active = serve_device(now) || active;
  const std::size_t unreported = driver_.unreported();
  if (unreported >= tasks_per_report ||
      (unreported > 0 && (driver_.worker().idle() || now - last_report_ >= report_interval))) {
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
    const bool is_due = worker.ready_count() == 0 || now - last_poll_ >= poll_interval ||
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
  lock.lock();
  --in_kernels_;
  busy_time_ += end - start;
  last_activity_ = end;
  if (recorder != nullptr) recorder->task_ran(job, thread, start, end, result.fault.has_value());
  const Cause cause = worker.publish(job, std::move(result));
  if (!worker.instructions().messages.empty()) driver_.serve_worker();
  worker.retire(job, cause);
  driver_.serve_worker();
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
  if (may_spin_ && expects_more && idle_for < (device_is_busy ? device_spin_time : spin_time)) {
    // The program's own thread may be waiting for this core.
    const bool program_runs = rank_ == manager_rank && (awaited_ == nullptr || awaited_->settled());
    lock.unlock();
    if (program_runs && idle_for > poll_interval) std::this_thread::yield();
    // Polling a device holds the lock for so much of the time that a sleeper would seldom get it.
    while (device_is_busy && program_wants_lock_.load(std::memory_order_relaxed))
      std::this_thread::yield();
    lock.lock();
  } else {
    const bool is_waited_on = transport_.busy() || driver_.worker().has_open_transfers();
    Clock::duration longest = is_waited_on || driver_.unreported() > 0 ? 500us : 5ms;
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
  return is_waited_on ? 1ms : 5ms;
}

void Engine::stop_all() {
  Lock lock(mutex_);
  watch_.prepare_to_stop(lock);
  // Batches that only free tiles go first, since nothing may follow the stop.
  while (driver_.manager_needs_service()) driver_.serve_manager();
  for (Rank rank = 1; rank < world_.size(); ++rank) driver_.send(rank, packed(Channel::stop));
  stopping_ = true;
  wake();
}

void Engine::send_to_program(Rank to, Channel channel, const Words& words) {
  Words message = packed(channel);
  message.insert(message.end(), words.begin(), words.end());
  const Lock lock(mutex_);
  // After its farewell nobody listens to a rank.
  if (!said_farewell_) driver_.send(to, std::move(message));
  wake();
}

void Engine::hear(Rank from, WordSpan message) {
  const auto channel = unpack<Channel>(message);
  if (channel == Channel::collective) {
    mailbox_.deliver(from, message.subspan(1));
  } else if (channel == Channel::trace) {
    watch_.hear(from, message);
  } else if (channel == Channel::farewell) {
    add_farewell(stats_, from, message);
    ++farewells_;
  } else {
    mailbox_.close(from);
    stopping_ = stopping_ || channel == Channel::stop;
  }
}

void Engine::say_farewell_if_done() {
  if (!said_farewell_ && driver_.worker().idle() && watch_.wind_down()) {
    said_farewell_ = true;
    Words farewell = farewell_of(driver_, seconds_in(busy_time_));
    if (rank_ == manager_rank) {
      hear(rank_, farewell);
    } else {
      driver_.send(manager_rank, std::move(farewell));
    }
  }
  stopped_ = said_farewell_ && watch_.close(farewells_ == world_.size()) && !transport_.busy();
  if (stopped_) watcher_wake_.notify_all();
}

Stats Engine::join() {
  for (std::thread& thread : threads_) thread.join();
  loop_.stop();
  if (bar_) bar_->clear();
  has_lost_files_ = !watch_.finish();
  for (const RankStats& rank : stats_.per_rank) {
    stats_.tasks += rank.tasks;
    stats_.messages += rank.messages;
  }
  stats_.seconds = first_node_ ? seconds_in(last_completion_ - *first_node_) : 0;
  stats_.manager_seconds = seconds_in(manager_time_);
  return stats_;
}

}  // namespace tegula
