#pragma once

#include <cstdint>
#include <memory>

#include "kernels/device.hpp"

namespace tegula {

/// The CPU behind the interface of a GPU. Its memory is the host's, and its work is done as late as
/// the interface allows: a little at each look at an event, from a queue that `seed` picks. So a
/// missing event gives wrong results here, as it might on a GPU. Sessions on the CPU need none of
/// this, and call their kernels directly.
std::unique_ptr<Device> make_cpu_device(std::uint64_t seed);

/// How that device runs any kernel of the CPU.
const DeviceKernel& cpu_device_kernel();

}  // namespace tegula
