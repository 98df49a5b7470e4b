#pragma once

#include <array>
#include <optional>

#include "kernels/cuda/footprint.hpp"
#include "kernels/cuda/stream.hpp"

namespace tegula::cuda {

/// Streams for large tasks, beside the main one. A kernel's last wave of groups leaves processors
/// idle, and a task in another lane takes them.
///
/// The main stream waits for every task in a lane. A lane waits for the main stream only if that
/// has had work of its own, and for another lane only where their tasks conflict.
class Lanes {
 public:
  static constexpr std::size_t count = 2;

  explicit Lanes(Stream& main) : main_(main) {}

  /// Work goes to a lane from here to `leave`: to the one that is named, if any.
  void enter(Footprint footprint, std::optional<std::size_t> named);
  /// Does nothing outside a lane.
  void leave();
  std::optional<std::size_t> current() const { return current_; }
  /// For work that is about to be enqueued.
  CUstream stream_for_work();
  /// Holds all later work back, in whichever stream.
  void order_after(const Stream& other, std::uint64_t number);

 private:
  struct Task {
    Footprint footprint;
    std::size_t lane;
    /// In its lane.
    std::uint64_t end = 0;
  };

  void catch_up();

  Stream& main_;
  std::array<Stream, count> streams_;
  /// Those that a lane may not have waited for, the oldest first.
  std::deque<Task> tasks_;
  std::optional<std::size_t> current_;
  bool main_has_work_ = true;
};

}  // namespace tegula::cuda
