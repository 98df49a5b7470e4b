#pragma once

#include <deque>
#include <vector>

#include "worker/job.hpp"

namespace tegula {

/// A device's uploads, or its downloads, in order. Bytes whose place on the host is not pinned pass
/// through a pinned ring in pieces, so that no copy makes the host wait.
class DeviceCopier {
 public:
  struct Transfer {
    TileCopy* copy;
    std::byte* host;
    std::byte* device;
    Index bytes;
    bool is_pinned;
    DeviceEvent after{};
  };

  DeviceCopier(Device& device, Queue queue) : device_(device), queue_(queue) {}
  DeviceCopier(const DeviceCopier&) = delete;
  DeviceCopier& operator=(const DeviceCopier&) = delete;
  /// The queue must be empty.
  ~DeviceCopier();

  void add(const Transfer& transfer) { waiting_.push_back(transfer); }
  /// Enqueues what the ring has room for. Calls `enqueued(copy, event)` at a transfer's last piece.
  void start(const std::function<void(TileCopy*, DeviceEvent)>& enqueued);
  /// Calls `done(copy)` for each transfer that has ended.
  void finish(const std::function<void(TileCopy*)>& done);
  /// After a failure: the same for all transfers, however far they have come.
  void abandon(const std::function<void(TileCopy*)>& done);

  bool busy() const { return !waiting_.empty() || !pieces_.empty(); }
  /// Changes whenever a piece moves on.
  Index progress() const { return progress_; }

 private:
  struct Piece {
    TileCopy* copy = nullptr;
    bool is_last = false;
    std::byte* host = nullptr;
    Index bytes = 0;
    std::byte* staged = nullptr;
    /// With the gap that it leaves at the ring's end.
    Index ring_bytes = 0;
    DeviceEvent event{};
  };

  bool take_room(Piece& piece);

  Device& device_;
  Queue queue_;
  std::deque<Transfer> waiting_;
  std::deque<Piece> pieces_;
  std::byte* ring_ = nullptr;
  Index ring_head_ = 0;
  Index ring_used_ = 0;
  Index progress_ = 0;
};

}  // namespace tegula
