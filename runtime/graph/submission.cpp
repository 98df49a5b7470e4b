#include "graph/submission.hpp"

#include "graph/while_waiting.hpp"

namespace tegula {

void Outcome::settle(FailurePtr failure) {
  {
    const std::lock_guard lock(mutex_);
    if (settled_) return;
    failure_ = std::move(failure);
    settled_ = true;
  }
  changed_.notify_all();
}

bool Outcome::settled() const {
  const std::lock_guard lock(mutex_);
  return settled_;
}

void Outcome::block() const {
  std::unique_lock lock(mutex_);
  const auto is_settled = [this] { return settled_; };
  if (!WhileWaiting::is_wanted()) return changed_.wait(lock, is_settled);
  while (!changed_.wait_for(lock, WhileWaiting::interval, is_settled)) {
    WhileWaiting::look_if_due(lock);
  }
}

}  // namespace tegula
