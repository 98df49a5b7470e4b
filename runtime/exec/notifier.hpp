#pragma once

#include <future>
#include <memory>
#include <thread>

#include <tegula/executable.hpp>

#include "exec/ending.hpp"

namespace tegula::exec {

/// Calls completion handlers, in order, on a thread that starts with the first of them.
class Notifier {
 public:
  Notifier() = default;
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  /// Waits for the handlers.
  ~Notifier();

  /// The result is ready once the handler has returned, and holds what it threw.
  std::shared_future<void> add(std::shared_ptr<const Ending> ending, CompletionHandler handler);

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
  std::thread thread_;
};

}  // namespace tegula::exec
