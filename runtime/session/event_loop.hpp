#pragma once

#include <chrono>
#include <functional>
#include <memory>

namespace tegula {

/// A rank's timers, wake-ups and file I/O, on Boost.Asio. Its threads sleep unless there is
/// something to do, and no task passes through it.
class EventLoop {
 public:
  using Delay = std::chrono::microseconds;

  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  void post(std::function<void()> handler);
  /// Calls `handler` after `first`, and then again after whatever delay it returns.
  void repeat(Delay first, std::function<Delay()> handler);
  /// For work that blocks on a disk.
  void post_file_work(std::function<void()> work);
  /// Finishes the file work, drops the timers, and joins the threads.
  void stop();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace tegula
