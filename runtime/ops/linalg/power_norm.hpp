#pragma once

#include <vector>

#include <tegula/tensor.hpp>

namespace tegula {

/// The `power`-norms of a float32 or float64 `x` along `axes`, which count from 0 and stay with
/// length 1. It reads `x` once. `power` is finite and not 0.
Tensor power_norm(Tensor x, const std::vector<Index>& axes, double power);

}  // namespace tegula
