#pragma once

#include <string_view>

#include <tegula/tensor.hpp>

// What the linear algebra ops ask of their operands. A matrix is the last two axes of a tensor.

namespace tegula {

/// Refuse an object, fewer than two axes, and for the second unequal sides.
void require_matrices(std::string_view op, const Tensor& x);
void require_square(std::string_view op, const Tensor& x);

/// The type in which linear algebra on `dtype` is done and answered: float64 for integers and
/// bool, as in NumPy, and float32 for the narrow floats.
DType linalg_type(DType dtype);

/// `x` in its `linalg_type`. It must be a matrix or a stack of them.
Tensor as_real_matrices(std::string_view op, Tensor x);

/// The side of square tiles along an axis of `length`: `--tile` if it was given, and otherwise near
/// `aim`.
Index square_side(Index length, Index aim);

/// The `square_side` for Cholesky and triangular systems. Small tiles keep ranks from waiting for a
/// panel, and large ones multiply faster.
Index factoring_side(Index length);

/// A matrix in tiles of `side` × `side`.
Tensor with_square_tiles(Tensor x, Index side);

}  // namespace tegula
