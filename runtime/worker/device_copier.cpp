#include "worker/device_copier.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "worker/device_pool.hpp"

namespace tegula {
namespace {

/// Both rings together stay within the fixed allowance beside the budget.
constexpr Index ring_bytes = 8 * mebibyte;
constexpr Index piece_bytes = ring_bytes / 4;

}  // namespace

DeviceCopier::~DeviceCopier() {
  if (ring_ != nullptr) device_.free_pinned(ring_);
}

bool DeviceCopier::take_room(Piece& piece) {
  if (ring_ == nullptr) ring_ = device_.allocate_pinned(ring_bytes);
  if (ring_ == nullptr) fail("{}: there is no pinned memory for copies", device_.name());
  if (ring_used_ == 0) ring_head_ = 0;
  const Index size = device_size(piece.bytes);
  const Index gap = ring_head_ + size > ring_bytes ? ring_bytes - ring_head_ : 0;
  if (ring_used_ + gap + size > ring_bytes) return false;
  const Index start = (ring_head_ + gap) % ring_bytes;
  piece.staged = ring_ + start;
  piece.ring_bytes = gap + size;
  ring_head_ = (start + size) % ring_bytes;
  ring_used_ += piece.ring_bytes;
  return true;
}

void DeviceCopier::start(const std::function<void(TileCopy*, DeviceEvent)>& enqueued) {
  while (!waiting_.empty()) {
    Transfer& rest = waiting_.front();
    const Index bytes = rest.is_pinned ? rest.bytes : std::min(rest.bytes, piece_bytes);
    Piece piece{rest.copy, bytes == rest.bytes, rest.host, bytes};
    if (!rest.is_pinned && !take_room(piece)) return;
    if (rest.after.number > 0) device_.order_after(queue_, std::exchange(rest.after, {}));
    std::byte* pinned = rest.is_pinned ? rest.host : piece.staged;
    if (bytes > 0 && queue_ == Queue::upload) {
      if (!rest.is_pinned) std::copy_n(rest.host, bytes, pinned);
      device_.copy(queue_, rest.device, pinned, bytes);
    } else if (bytes > 0) {
      device_.copy(queue_, pinned, rest.device, bytes);
    }
    piece.event = device_.record(queue_);
    pieces_.push_back(piece);
    ++progress_;
    rest.host += bytes;
    rest.device += bytes;
    rest.bytes -= bytes;
    if (!piece.is_last) continue;
    waiting_.pop_front();
    enqueued(piece.copy, piece.event);
  }
}

void DeviceCopier::finish(const std::function<void(TileCopy*)>& done) {
  for (; !pieces_.empty() && device_.has_passed(pieces_.front().event); pieces_.pop_front()) {
    const Piece& piece = pieces_.front();
    if (piece.staged != nullptr && queue_ == Queue::download) {
      std::copy_n(piece.staged, piece.bytes, piece.host);
    }
    ring_used_ -= piece.ring_bytes;
    ++progress_;
    if (piece.is_last) done(piece.copy);
  }
}

void DeviceCopier::abandon(const std::function<void(TileCopy*)>& done) {
  for (const Piece& piece : std::exchange(pieces_, {})) {
    if (piece.is_last) done(piece.copy);
  }
  for (const Transfer& transfer : std::exchange(waiting_, {})) done(transfer.copy);
  ring_used_ = 0;
}

}  // namespace tegula
