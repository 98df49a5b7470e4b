#pragma once

#include "kernels/device.hpp"

namespace tegula {

/// A device that can run a task beside earlier ones with which it shares only inputs. To all other
/// work, and to events, its compute queue still seems to run in order.
class OverlappingDevice : public Device {
 public:
  /// Enqueues a task, which touches its tiles, its status and so many bytes of its scratch.
  virtual void enqueue(const DeviceKernel& kernel, const DeviceCall& call, Index scratch_bytes) = 0;
};

/// The same on any device.
inline void enqueue_task(const DeviceKernel& kernel, const DeviceCall& call, Index scratch_bytes) {
  auto* overlapping = dynamic_cast<OverlappingDevice*>(&call.device);
  if (overlapping == nullptr) return kernel.enqueue(call);
  overlapping->enqueue(kernel, call, scratch_bytes);
}

}  // namespace tegula
