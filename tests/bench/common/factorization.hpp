#pragma once

#include <algorithm>

#include "common/product.hpp"

namespace bench {

/// Cholesky's or LU factorisation of an n × n float64 matrix, whose elements follow from their
/// positions. Each contestant reports the logarithm of the determinant, as its factors give it.
struct Factorization {
  /// From `cholesky|lu N RUNS`.
  explicit Factorization(const Arguments& arguments)
      : is_cholesky(arguments.at(0) == "cholesky"),
        n(std::stol(arguments.at(1))),
        runs(std::stol(arguments.at(2))) {}

  /// LU gets no heavy diagonal, so that nearly every pivot moves a row.
  double a(Index row, Index column) const {
    if (!is_cholesky) return noise(row * n + column);
    const double diagonal = row == column ? static_cast<double>(n) / 2 : 0;
    return diagonal + noise(std::max(row, column) * n + std::min(row, column));
  }

  bool is_cholesky;
  Index n;
  Index runs;
};

}  // namespace bench
