#pragma once

#include <algorithm>
#include <chrono>

#include "base/sizes.hpp"

namespace tegula {

/// Bounds the bytes of tiles that are on their way to one rank on another machine.
///
/// All traffic to that rank waits in one queue, including the orders, credits and MPI handshakes
/// that tiles need in order to come the other way. So a long queue leaves half of the link idle.
/// The window grows while pieces get through quickly, and so fits a link of any speed.
class SendWindow {
 public:
  static constexpr Index piece_bytes = 512 * kibibyte;
  static constexpr Index least_size = 4 * piece_bytes;

  bool has_room() const { return under_way_ < size_; }
  void start(Index bytes) { under_way_ += bytes; }

  /// `more_waits`: the window, and not a lack of tiles, is what holds the sender back.
  void finish(Index bytes, std::chrono::steady_clock::duration time, bool more_waits) {
    under_way_ -= bytes;
    if (time > longest_wait) {
      size_ = std::max(least_size, size_ - bytes / 2);
    } else if (more_waits) {
      size_ += bytes / 2;
    }
  }

 private:
  /// Long enough for a handshake between ranks that poll every millisecond or so.
  static constexpr std::chrono::milliseconds longest_wait{15};

  Index size_ = least_size;
  Index under_way_ = 0;
};

}  // namespace tegula
