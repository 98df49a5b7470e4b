#include "worker/device_pool.hpp"

#include <algorithm>

namespace tegula {

std::byte* DevicePool::allocate(Index bytes) {
  const Index size = device_size(bytes);
  std::byte* data = nullptr;
  if (const auto kept = kept_.find(size); kept != kept_.end()) {
    data = kept->second.back();
    kept->second.pop_back();
    kept_bytes_ -= size;
    if (kept->second.empty()) kept_.erase(kept);
  } else {
    trim(budget_ - in_use_ - size);
    data = device_.allocate(size);
    if (data == nullptr && kept_bytes_ > 0) {
      trim(0);
      data = device_.allocate(size);
    }
  }
  if (data != nullptr) in_use_ += size;
  peak_ = std::max(peak_, in_use_);
  return data;
}

void DevicePool::release(std::byte* data, Index bytes) {
  if (data == nullptr) return;
  const Index size = device_size(bytes);
  in_use_ -= size;
  kept_bytes_ += size;
  kept_[size].push_back(data);
}

void DevicePool::trim(Index most_kept) {
  while (!kept_.empty() && kept_bytes_ > most_kept) {
    // The smallest that makes the room, or else the largest.
    auto kept = kept_.lower_bound(kept_bytes_ - most_kept);
    if (kept == kept_.end()) --kept;
    device_.free(kept->second.back());
    kept->second.pop_back();
    kept_bytes_ -= kept->first;
    if (kept->second.empty()) kept_.erase(kept);
  }
}

}  // namespace tegula
