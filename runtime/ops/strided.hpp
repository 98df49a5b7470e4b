#pragma once

#include <span>
#include <vector>

#include <tegula/tensor.hpp>

#include "graph/op.hpp"

// The copy behind retile, slice, flip, broadcast_to and concat.

namespace tegula {

/// Along one axis, the result's element `i` is the operand's element `start + i * step`.
struct Stride {
  Index start = 0;
  Index step = 1;
};

/// `grid` and `strides` have the axes of `x`, and stay inside it.
Tensor strided_copy(Tensor x, Grid grid, const std::vector<Stride>& strides);

/// `parts` have one type, and lie end to end along `axis` of `grid`.
Tensor join(std::vector<Tensor> parts, Grid grid, std::size_t axis);

/// Whether one of the two made the step.
bool is_copy(const Step& step);
/// The attributes of such a step, for tensors whose axis `i` is the present axis `order[i]`.
Words permuted_copy(const Step& step, std::span<const Index> order);

}  // namespace tegula
