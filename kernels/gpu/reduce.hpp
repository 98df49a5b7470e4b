#pragma once

#include "kernels/device.hpp"
#include "kernels/reduce.hpp"

namespace tegula::gpu {

Index reduce_scratch(Device& device, const Reduce& reduce);
void enqueue_reduce(const Reduce& reduce, const DeviceCall& call);

}  // namespace tegula::gpu
