#include "sim/model_storage.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "worker/buffer_pool.hpp"

namespace tegula {
namespace {

alignas(16) std::array<std::byte, small_tile_bytes> zeros{};

}  // namespace

void* ModelMemory::allocate(std::size_t bytes) {
  if (static_cast<Index>(bytes) < BufferPool::least_paged_bytes) return zeros.data();
  if (Index& kept = kept_[bytes]; kept > 0) {
    --kept;
    kept_bytes_ -= static_cast<Index>(bytes);
  } else {
    fresh_bytes_ += static_cast<Index>(bytes);
  }
  return zeros.data();
}

void ModelMemory::deallocate(void* /*memory*/, std::size_t bytes) noexcept {
  const auto kept = kept_.find(bytes);
  const bool has_room = kept_bytes_ + static_cast<Index>(bytes) <= BufferPool::most_kept_bytes;
  if (kept == kept_.end() || !has_room) return;
  ++kept->second;
  kept_bytes_ += static_cast<Index>(bytes);
}

std::pair<double, DiskResult> ModelDisk::serve(const DiskRequest& request, double time) {
  DiskResult result{request.copy, request.slot, ""};
  const Index bytes = request.bytes.size;
  double seconds = 0;
  if (request.kind == DiskRequest::Kind::discard) {
    used_ -= request.slot.bytes;
  } else if (request.kind == DiskRequest::Kind::read) {
    seconds = static_cast<double>(bytes) / disk_.read_bytes_per_second;
  } else if (used_ + bytes > disk_.space) {
    result.error = fmt::format("a machine's {} of spill space is full", describe_size(disk_.space));
  } else {
    used_ += bytes;
    result.slot.bytes = bytes;
    seconds = static_cast<double>(bytes) / disk_.write_bytes_per_second;
  }
  busy_until_ = std::max(busy_until_, time) + seconds;
  return {busy_until_, std::move(result)};
}

}  // namespace tegula
