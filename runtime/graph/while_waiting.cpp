#include "graph/while_waiting.hpp"

#include <utility>

namespace tegula {
namespace {

thread_local WhileWaiting::Look current_look = nullptr;
thread_local std::chrono::steady_clock::time_point last_look;

}  // namespace

WhileWaiting::WhileWaiting(Look look) : former_(std::exchange(current_look, look)) {}

WhileWaiting::~WhileWaiting() { current_look = former_; }

bool WhileWaiting::is_wanted() { return current_look != nullptr; }

void WhileWaiting::look_if_due(std::unique_lock<std::mutex>& lock) {
  if (!is_wanted()) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_look < interval) return;
  last_look = now;
  lock.unlock();
  current_look();
  lock.lock();
}

}  // namespace tegula
