#pragma once

#include <functional>
#include <vector>

#include <tegula/tensor.hpp>

// Reverse-mode gradients. A handle that comes from `track` has a past: it remembers the calls that
// made it, and keeps alive those values that their gradients read.

namespace tegula {

/// The same value with no past, whose future is recorded. It must be of a floating type.
[[nodiscard]] Tensor track(Tensor x);

/// The same value, which gradients take for a constant.
[[nodiscard]] Tensor stop_gradient(Tensor x);

/// The gradient of a tensor of one element with respect to `x`, in the shape and type of `x`.
/// Throws unless `track` returned `x` and `scalar` was computed from it, and for a function on the
/// way that has no gradient. The result has a past, so it can be differentiated again.
Tensor grad(Tensor scalar, Tensor x);
/// Several gradients, which share their work.
std::vector<Tensor> grad(Tensor scalar, std::vector<Tensor> xs);

struct ValueAndGrad {
  Tensor value;
  Tensor gradient;
};

struct ValueAndGrads {
  Tensor value;
  std::vector<Tensor> gradients;
};

/// `scalar` and its gradient, both with no past, so that they keep nothing else in memory.
ValueAndGrad value_and_grad(Tensor scalar, Tensor x);
ValueAndGrads value_and_grad(Tensor scalar, std::vector<Tensor> xs);

/// The same for a function, which is called once, on its arguments tracked afresh.
ValueAndGrad value_and_grad(const std::function<Tensor(Tensor)>& function, Tensor x);
ValueAndGrads value_and_grad(const std::function<Tensor(std::vector<Tensor>)>& function,
                             std::vector<Tensor> xs);

}  // namespace tegula
