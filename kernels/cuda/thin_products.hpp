#pragma once

#include "kernels/device.hpp"

namespace tegula::cuda {

/// Whether a product has so few results for its sums, such as those of a classifier's last layer,
/// that cuBLAS would split each sum among many groups and take far longer than `multiply_thin`.
bool is_thin(const DeviceProduct& product);

void multiply_thin(Device& device, const DeviceProduct& product);

}  // namespace tegula::cuda
