#include "import/compositions/activations.hpp"

#include <numbers>

#include <tegula/elementwise.hpp>

namespace tegula::import {

Tensor leaky_relu(const Tensor& x, Operand slope) { return where(x > 0, x, x * std::move(slope)); }

// The bound keeps the side that is not taken finite, and so its gradient a number.
Tensor elu(const Tensor& x, double alpha) {
  return where(x > 0, x, expm1(clip(x, {.max = 0})) * alpha);
}

Tensor thresholded_relu(const Tensor& x, double alpha) { return where(x <= alpha, 0, x); }

Tensor hard_sigmoid(Tensor x, double alpha, double beta) {
  return clip(std::move(x) * alpha + beta, {0, 1});
}

Tensor softplus(Tensor x) { return logaddexp(std::move(x), 0); }

Tensor softsign(const Tensor& x) { return x / (abs(x) + 1); }

Tensor silu(const Tensor& x) { return x * sigmoid(x); }

// (1 + tanh(u)) / 2 is sigmoid(2u), which is faster and keeps the digits of the far negative side.
Tensor tanh_gelu(const Tensor& x) {
  constexpr double slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * sigmoid(x * (square(x) * (0.044715 * slope) + slope));
}

}  // namespace tegula::import
