#include <utility>

#include "graph/while_waiting.hpp"
#include "session/engine.hpp"

namespace tegula {

Engine::Lock Engine::lock_for_program() {
  Lock lock(mutex_, std::defer_lock);
  claim(lock, 0);
  return lock;
}

void Engine::begin() {
  Lock lock(mutex_);
  watch_.compare_clocks(lock);
  first_node_ = last_completion_ = Clock::now();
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

void Engine::send_to_program(Rank to, Channel channel, const Words& words) {
  Words message = packed(channel);
  message.insert(message.end(), words.begin(), words.end());
  const Lock lock(mutex_);
  // After its farewell nobody listens to a rank.
  if (!said_farewell_) driver_.send(to, std::move(message));
  wake();
}

}  // namespace tegula
