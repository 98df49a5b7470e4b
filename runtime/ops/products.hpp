#pragma once

#include "graph/node.hpp"

namespace tegula {

/// The primitive behind `matmul`. Operands 0 and 1 have the step's number of axes, and its type
/// unless they are floats of 16 bits whose sums pass from task to task.
const Op& product_op();

/// Its attributes.
struct Product {
  bool transpose_a = false;
  bool transpose_b = false;
  /// Both operands are one matrix, once transposed. Such a product takes no epilogue.
  bool symmetric = false;
  /// An elementwise program that each finished tile goes through, or nothing. Its input 0 is the
  /// product and its input `i` is operand `i + 1`, cut as an operand of `map_op()` would be. Its
  /// result has the product's type and shape.
  WordSpan epilogue{};

  auto fields() { return std::tie(transpose_a, transpose_b, symmetric, epilogue); }
};

/// A matrix, or a stack of them, that a product reads as it is or transposed.
struct Factor {
  Tensor tensor;
  bool transposed = false;

  /// The axis of `tensor` that the product sees as rows, or as columns.
  std::size_t row_axis() const { return tensor.shape().size() - (transposed ? 1 : 2); }
  std::size_t column_axis() const { return tensor.shape().size() - (transposed ? 2 : 1); }
  Index rows() const { return tensor.shape()[row_axis()]; }
  Index columns() const { return tensor.shape()[column_axis()]; }
};

/// Chooses the cuts and adds the node. The factors fit, and have one type and number of axes.
Tensor multiply_factors(Factor a, Factor b);

}  // namespace tegula
