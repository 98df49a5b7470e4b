#pragma once

#include <algorithm>
#include <bit>

#include "base/axes.hpp"
#include "kernels/blocks.hpp"

// Householder factorisations, and the eigenvalues and singular values that follow from them.

namespace tegula {

/// QR of the packed `Frame`s `pieces`, one below the other. Output 0 is R, `width` × `width`. Any
/// further outputs are, for each piece, its rows of V and of Y in column-major order: Q = I − Y·Vᵀ.
struct FactorPanel {
  static constexpr std::string_view kernel = "factor_panel";
  DType dtype;
  Index rows;
  Index width;
  WordSpan pieces;

  auto fields() { return std::tie(dtype, rows, width, pieces); }
};

/// A square matrix with `width` diagonals below the main one: the lower half of a symmetric matrix,
/// or all of a triangular one. Its tile has room for the bulges that arise as it is narrowed.
struct Band {
  DType dtype;
  bool symmetric;
  Index order;
  Index width;

  Index bytes() const { return 3 * width * (order + 1) * size_of(dtype); }
  /// The whole matrix. Only elements near the diagonal have a place of their own.
  Frame frame() const { return {0, width, order, order, 1, 3 * width - 1}; }

  auto fields() { return std::tie(dtype, symmetric, order, width); }
};

/// Sweep s clears column s of a band below its first subdiagonal. Its step j reflects the `width`
/// rows, and then columns, from s + 1 + j·width on. A record of sweeps has `width` elements for
/// each step of each sweep: the reflector's factor, and then its vector less the leading 1.
struct Sweeps {
  Band band;
  Index first;
  Index count;

  Index steps() const { return ceil_div(band.order - first - 1, band.width); }
  Index start(Index sweep, Index step) const { return first + sweep + 1 + step * band.width; }
  /// 0 past the end of the matrix.
  Index length(Index sweep, Index step) const {
    return std::clamp<Index>(band.order - start(sweep, step), 0, band.width);
  }
  Index offset(Index sweep, Index step) const { return (step * count + sweep) * band.width; }
  Index elements() const { return count * steps() * band.width; }

  auto fields() { return std::tie(band, first, count); }
};

/// Makes the sweeps on a band, whose buffer it may reuse. Any further outputs record the
/// reflectors from the left and from the right.
struct ChaseBulges {
  static constexpr std::string_view kernel = "chase_bulges";
  Sweeps sweeps;

  auto fields() { return std::tie(sweeps); }
};

/// Multiplies a strip of `columns` whole columns, whose buffer it may reuse, by the product of the
/// recorded reflectors in input 1.
struct ApplySweeps {
  static constexpr std::string_view kernel = "apply_sweeps";
  /// The most that the kernel copies of each row at a time.
  static constexpr Index scratch_per_row = 512;
  Sweeps sweeps;
  Index columns;
  bool transposed;

  auto fields() { return std::tie(sweeps, columns, transposed); }
};

// The next four kernels take a band after all its sweeps, and work in float64. If it is not
// finite, their results are NaN.

/// Eigenvalues in ascending order, or singular values in descending order.
struct BandValues {
  static constexpr std::string_view kernel = "band_values";
  Band band;

  auto fields() { return std::tie(band); }
};

/// Divide and conquer. The output describes all vectors in O(n log n) numbers.
struct DivideBand {
  static constexpr std::string_view kernel = "divide_band";
  static constexpr int leaf = 25;
  Band band;

  Index levels() const {
    return 1 + static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(band.order / leaf)));
  }
  Index bytes() const { return (band.order + 1) * 8 * (2 * leaf + 8 + 10 * levels()); }

  auto fields() { return std::tie(band); }
};

/// A strip of `count` vectors from that description, in the order of the values from `first` on.
/// Eigenvectors count as left ones.
struct BandVectors {
  static constexpr std::string_view kernel = "band_vectors";
  /// So many columns of a merge's matrix exist at a time.
  static constexpr Index block = 128;
  Band band;
  bool right;
  Index first;
  Index count;

  auto fields() { return std::tie(band, right, first, count); }
};

/// The least-norm solution for a strip of right-hand sides in input 1. Singular values up to
/// `cutoff` times the largest count as zero.
struct SolveBand {
  static constexpr std::string_view kernel = "solve_band";
  Band band;
  Index columns;
  double cutoff;

  auto fields() { return std::tie(band, columns, cutoff); }
};

/// One small matrix, by LAPACK in float64.
struct SmallMatrix {
  DType dtype;
  Index rows;
  Index columns;

  auto fields() { return std::tie(dtype, rows, columns); }
};

/// The outputs are R, with min(rows, columns) rows, and Q if `q_columns` is not 0.
struct SmallQr {
  static constexpr std::string_view kernel = "small_qr";
  SmallMatrix matrix;
  Index q_columns;

  auto fields() { return std::tie(matrix, q_columns); }
};

/// Reads the lower triangle. The outputs are the values, and optionally the vectors.
struct SmallEigh {
  static constexpr std::string_view kernel = "small_eigh";
  SmallMatrix matrix;

  auto fields() { return std::tie(matrix); }
};

/// The outputs are the values, and optionally U and Vᵀ.
struct SmallSvd {
  static constexpr std::string_view kernel = "small_svd";
  SmallMatrix matrix;
  bool full;

  auto fields() { return std::tie(matrix, full); }
};

/// Input 1 holds `sides` right-hand sides.
struct SmallLstsq {
  static constexpr std::string_view kernel = "small_lstsq";
  SmallMatrix matrix;
  Index sides;
  double cutoff;

  auto fields() { return std::tie(matrix, sides, cutoff); }
};

}  // namespace tegula
