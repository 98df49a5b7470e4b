#pragma once

#include <algorithm>

#include "common/product.hpp"

namespace bench {

/// An orthogonal factorisation of a float64 matrix. Each contestant reports as `checksum` the sum
/// of the magnitudes of R's diagonal, or of the values, and the driver compares those.
struct OrthogonalWork {
  /// From `qr|eigvalsh|eigh|svdvals|svd ROWS COLUMNS RUNS`.
  explicit OrthogonalWork(const Arguments& arguments)
      : name(arguments.at(0)),
        rows(std::stol(arguments.at(1))),
        columns(std::stol(arguments.at(2))),
        runs(std::stol(arguments.at(3))) {}

  double element(Index row, Index column) const {
    if (name.starts_with("eig") && row < column) std::swap(row, column);
    return noise(row * columns + column);
  }

  std::string name;
  Index rows;
  Index columns;
  Index runs;
};

}  // namespace bench
