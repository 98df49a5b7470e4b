#include "graph/submission.hpp"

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
  changed_.wait(lock, [this] { return settled_; });
}

}  // namespace tegula
