#include "sim/model_storage.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace tegula {
namespace {

// As in `BufferPool`.
constexpr std::size_t least_paged_bytes = 128 * kibibyte;
constexpr Index most_kept_bytes = gibibyte;

alignas(16) std::array<std::byte, small_tile_bytes> zeros{};

}  // namespace

void* ModelMemory::allocate(std::size_t bytes) {
  if (bytes < least_paged_bytes) return zeros.data();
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
  if (kept == kept_.end() || kept_bytes_ + static_cast<Index>(bytes) > most_kept_bytes) return;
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
