#pragma once

#include "kernels/device.hpp"

namespace tegula::gpu {

/// As `Device::multiply`, but also for empty matrices and for int64.
void multiply(Device& device, const DeviceProduct& product);

/// With a thread for each element of the result: for what a back end's library lacks.
void multiply_plainly(Device& device, const DeviceProduct& product);

}  // namespace tegula::gpu
