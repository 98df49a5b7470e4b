#pragma once

#include <vector>

#include <tegula/tensor.hpp>

namespace tegula {

/// The matrix product. A vector is a row on the left and a column on the right; axes before the
/// last two are stacks, and broadcast. A transposed operand costs nothing, and `matmul(x.T(), x)`
/// computes one triangle, unless the result is far larger than `x`.
Tensor matmul(Tensor a, Tensor b);

/// Sums products over the last `axes` axes of `a` and the first of `b`.
Tensor tensordot(Tensor a, Tensor b, Index axes = 2);
/// Sums products over pairs of axes.
Tensor tensordot(Tensor a, Tensor b, const std::vector<Index>& a_axes,
                 const std::vector<Index>& b_axes);

struct VecdotOptions {
  Index axis{-1};
};

/// Dot products along one axis; the others broadcast.
Tensor vecdot(Tensor a, Tensor b, VecdotOptions options = {});

/// Each element of the vector `a` times each of the vector `b`.
Tensor outer(Tensor a, Tensor b);

}  // namespace tegula
