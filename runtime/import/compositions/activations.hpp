#pragma once

#include <tegula/tensor.hpp>

// Activations that are made of a few elementwise ops, which fuse. A NaN comes through each.

namespace tegula::import {

/// `slope * x` below zero. A tensor of slopes broadcasts, which makes this PReLU.
Tensor leaky_relu(const Tensor& x, Operand slope);
/// `alpha * (exp(x) - 1)` below zero.
Tensor elu(const Tensor& x, double alpha);
/// Zero up to and including `alpha`.
Tensor thresholded_relu(const Tensor& x, double alpha);
/// `alpha * x + beta`, held within [0, 1].
Tensor hard_sigmoid(Tensor x, double alpha, double beta);
/// `log(1 + exp(x))`, without overflow.
Tensor softplus(Tensor x);
Tensor softsign(const Tensor& x);
Tensor silu(const Tensor& x);
/// GELU's approximation by `tanh`.
Tensor tanh_gelu(const Tensor& x);

}  // namespace tegula::import
