#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <unordered_set>

#include <tegula/policies.hpp>

#include "base/sizes.hpp"
#include "kernels/device.hpp"

namespace tegula {

/// Memory for tiles. Large buffers are mapped straight from the system, so that freeing one really
/// returns it, and a few are kept for reuse, since fresh pages cost more than most kernels.
class BufferPool {
 public:
  static constexpr Index least_paged_bytes = 128 * kibibyte;
  static constexpr Index most_kept_bytes = gibibyte;

  /// Buffers in use and kept stay within `budget`. With a `custom` allocator none is kept.
  BufferPool(Index budget, std::shared_ptr<Allocator> custom);
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  /// Its `data` is null if the system has no memory left.
  TileBytes allocate(Index bytes);
  /// The same for a download: a large buffer is pinned, if the device allows.
  TileBytes allocate_pinned(Index bytes);
  void pin_with(Device& device) { device_ = &device; }
  bool is_pinned(TileBytes buffer) const { return pinned_.contains(buffer.data); }
  void release(TileBytes buffer);
  /// Counts memory that a kernel allocates for itself; negative when the kernel is done.
  void add_scratch(Index bytes);

  /// Whether a buffer of this size starts on a page and owns its last page whole.
  bool is_paged(Index bytes) const;
  Index bytes_in_use() const { return in_use_; }
  Index peak_bytes() const { return peak_; }

 private:
  void trim();

  Index budget_;
  std::shared_ptr<Allocator> custom_;
  /// Oldest first; sizes are whole pages.
  std::deque<TileBytes> kept_;
  Index kept_bytes_ = 0;
  Device* device_ = nullptr;
  /// Those in use, and those kept. Pinning is so slow that only the budget limits the second.
  std::unordered_set<std::byte*> pinned_;
  std::deque<TileBytes> kept_pinned_;
  Index kept_pinned_bytes_ = 0;
  Index in_use_ = 0;
  Index peak_ = 0;
};

constexpr Index page_bytes = 4096;

}  // namespace tegula
