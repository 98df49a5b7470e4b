#pragma once

#include <string_view>
#include <vector>

#include "kernels/cpu/blas.hpp"
#include "kernels/orthogonal.hpp"

// Between tiles of either floating type and what LAPACK takes.

namespace tegula {

/// A column-major matrix of its own.
class Doubles {
 public:
  /// Zeros.
  Doubles(Index rows, Index columns);
  /// A copy of a matrix in a tile.
  Doubles(DType dtype, TileBytes tile, const Frame& frame);

  blas::View<double> view() { return blas::column_major(data(), rows_, columns_); }
  double* data() { return elements_.data(); }
  int stride() const { return static_cast<int>(std::max<Index>(rows_, 1)); }
  bool is_finite() const;

 private:
  Index rows_;
  Index columns_;
  std::vector<double> elements_;
};

/// The two diagonals of a band after its sweeps. Both have the band's order as their length.
struct Diagonals {
  Diagonals(const Band& band, TileBytes tile);

  bool is_finite() const { return main.is_finite() && below.is_finite(); }

  Doubles main;
  Doubles below;
};

/// Writes the matrix as a whole tile.
void write_tile(blas::View<double> matrix, DType dtype, TileBytes tile);

void fill_outputs_with_nan(DType dtype, const KernelCall& call);

/// Throws unless LAPACK's `info` tells of success.
void check_lapack(int info, std::string_view routine);

}  // namespace tegula
