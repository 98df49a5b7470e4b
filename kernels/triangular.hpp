#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// The tile steps of Cholesky's method and of triangular systems, in float32 or float64. Each may
// reuse the buffer of its first input.

namespace tegula {

/// The lower Cholesky factor of the lower triangle of a tile, with zeros above it.
struct FactorCholesky {
  static constexpr std::string_view kernel = "factor_cholesky";
  DType dtype;
  Index side;
  Index first_pivot;  ///< The tile's place on the diagonal, for errors.

  auto fields() { return std::tie(dtype, side, first_pivot); }
};

/// Solves for input 0, which is `rows` × `columns`, with a triangle at the start of input 1.
struct SolveTriangle {
  static constexpr std::string_view kernel = "solve_triangle";
  DType dtype;
  Index rows;
  Index columns;
  Index triangle_stride;
  bool upper = false;
  bool unit_diagonal = false;
  /// Each row of input 0 is a right-hand side, rather than each column.
  bool by_rows = false;
  Index first_pivot = 0;

  auto fields() {
    return std::tie(dtype, rows, columns, triangle_stride, upper, unit_diagonal, by_rows,
                    first_pivot);
  }
};

/// C − A·B for inputs C, A and B, where C is m × n.
struct SubtractProduct {
  static constexpr std::string_view kernel = "subtract_product";
  DType dtype;
  Index m;
  Index n;
  Index k;
  bool transpose_b = false;
  bool lower_only = false;

  auto fields() { return std::tie(dtype, m, n, k, transpose_b, lower_only); }
};

}  // namespace tegula
