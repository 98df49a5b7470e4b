#pragma once

#include <vector>

#include <tegula/tensor.hpp>

namespace tegula::import {

/// `(x - mean) / sqrt(variance + eps)` over any axes.
Tensor standardise(Tensor x, const std::vector<Index>& axes, double eps);

// These take (batch, channels, …). `weight` and `bias` are (channels), or absent.

Tensor group_norm(Tensor x, Index groups, Tensor weight, Tensor bias, double eps);
Tensor instance_norm(Tensor x, Tensor weight, Tensor bias, double eps);
/// `x / (bias + alpha * mean(x²)) ** beta`, with the mean over `size` neighbouring channels.
Tensor local_response_norm(Tensor x, Index size, double alpha, double beta, double bias);

}  // namespace tegula::import
