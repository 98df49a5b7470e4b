#pragma once

#include <map>
#include <vector>

#include "base/axes.hpp"
#include "kernels/device.hpp"

namespace tegula {

constexpr Index device_alignment = 256;

/// What so many bytes take on a device. Never zero, so that an empty tile too has an address.
inline Index device_size(Index bytes) {
  return round_up(std::max<Index>(bytes, 1), device_alignment);
}

/// A device's memory. Asking the driver is slow, and freeing may wait for all queues, so buffers
/// are kept for reuse while the budget has room for them.
class DevicePool {
 public:
  DevicePool(Device& device, Index budget) : device_(device), budget_(budget) {}
  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;
  ~DevicePool() { trim(0); }

  /// Null if the device has no room.
  std::byte* allocate(Index bytes);
  /// Nothing in any queue may still use it.
  void release(std::byte* data, Index bytes);

  Index peak_bytes() const { return peak_; }

 private:
  void trim(Index most_kept);

  Device& device_;
  Index budget_;
  /// By size. None of the lists is empty.
  std::map<Index, std::vector<std::byte*>> kept_;
  Index kept_bytes_ = 0;
  Index in_use_ = 0;
  Index peak_ = 0;
};

}  // namespace tegula
