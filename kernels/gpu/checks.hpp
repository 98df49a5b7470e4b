#pragma once

#include "kernels/device.hpp"

namespace tegula::gpu {

/// Makes the task fail with one of the int64 `indices` that lie outside [lowest, end), if any does.
void require_within(const DeviceCall& call, TileBytes indices, Index lowest, Index end);

}  // namespace tegula::gpu
