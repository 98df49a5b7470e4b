#pragma once

#include <functional>

#include "common/harness.hpp"

namespace bench {

/// Between -0.5 and 0.5, and exact in float32.
double noise(Index position);

/// C = A B, with A of m by k and B of k by n. Each element of the operands follows from its
/// position, so that any rank can make any part of them and check any part of C.
struct Product {
  /// From `float32|float64 general|gram M N K RUNS`.
  explicit Product(const Arguments& arguments);

  double a(Index row, Index column) const;
  double b(Index row, Index column) const;
  /// The element of C, counting only the terms from `first` up to `last`.
  double c(Index row, Index column, Index first, Index last) const;
  /// Throws unless `actual` is within rounding of `expected`.
  void check(double actual, double expected) const;

  bool single;  ///< float32 rather than float64.
  bool gram;    ///< A is the transpose of B.
  Index m;
  Index n;
  Index k;
  Index runs;
};

/// Calls `visit` for the corners of a matrix, and for some hundreds of scattered positions.
void sample(Index rows, Index columns, const std::function<void(Index, Index)>& visit);

/// The row-major matrix of `element(row, column)`.
template <class T, class Element>
std::vector<T> tabulate(Index rows, Index columns, Element element) {
  std::vector<T> matrix(rows * columns);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) matrix[i * columns + j] = static_cast<T>(element(i, j));
  }
  return matrix;
}

}  // namespace bench
