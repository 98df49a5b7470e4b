#pragma once

#include "kernels/triangular.hpp"

// The tile steps of LU factorisation. A *panel* is a column of tiles from the diagonal down, its
// *top* is the first of them, and rows count from the top's first. A panel's *pivots* are one tile
// that says which rows change places. Each exchange has one end in the top.

namespace tegula {

/// The sign of the exchanges, where each of the top's rows comes from, and where each goes.
constexpr Index pivots_bytes(Index top_rows) { return (1 + 2 * top_rows) * Index{sizeof(Index)}; }

/// Rows that are still in the tournament: their numbers, and then their elements.
inline Index candidates_bytes(DType dtype, Index count, Index width) {
  return count * (Index{sizeof(Index)} + width * size_of(dtype));
}

/// Elements between the columns of a matrix being factored. Long ones must not share cache sets.
constexpr Index panel_stride(Index rows) { return rows < 64 ? rows : (rows + 15) / 32 * 32 + 16; }

/// What the kernels that pivot allocate for a matrix.
inline Index panel_scratch(DType dtype, Index rows, Index columns) {
  return panel_stride(rows) * (columns * size_of(dtype) + 3 * Index{sizeof(Index)});
}

/// One match of the tournament: partial pivoting on its inputs, one below the other.
struct ChoosePivots {
  static constexpr std::string_view kernel = "choose_pivots";
  enum class Round : std::uint8_t {
    heat,   ///< Gives candidates.
    final,  ///< Gives the factors of the winning rows, and then the pivots.
    only,   ///< The inputs are the whole panel. Gives each one factored, and then the pivots.
  };
  DType dtype;
  Round round;
  Index width;
  WordSpan heights;
  /// The first row of inputs that are tiles of the panel, or -1 if they are candidates.
  Index first_row;
  Index top_rows;
  Index first_pivot;
  /// A zero pivot is no error: it becomes 1, and the sign 0.
  bool allows_singular;

  auto fields() {
    return std::tie(dtype, round, width, heights, first_row, top_rows, first_pivot,
                    allows_singular);
  }
};

/// Puts the rows that leave the top into input 0, whose buffer it may reuse. The last two inputs
/// are the pivots and the top as it was.
struct ScatterRows {
  static constexpr std::string_view kernel = "scatter_rows";
  Index row_bytes;
  Index first_row;

  auto fields() { return std::tie(row_bytes, first_row); }
};

/// `ScatterRows` and then `SubtractProduct`.
struct ScatterAndSubtract {
  static constexpr std::string_view kernel = "scatter_and_subtract";
  ScatterRows scatter;
  SubtractProduct product;

  auto fields() { return std::tie(scatter, product); }
};

/// `ScatterRows` on a tile of the panel, and then its part of L. Input 1 holds the winners'
/// factors.
struct ScatterAndEliminate {
  static constexpr std::string_view kernel = "scatter_and_eliminate";
  ScatterRows scatter;
  DType dtype;

  auto fields() { return std::tie(scatter, dtype); }
};

/// Copies the rows that enter the top out of some tiles, which are followed by the pivots.
struct GatherRows {
  static constexpr std::string_view kernel = "gather_rows";
  Index row_bytes;
  WordSpan first_rows;
  /// The output so far comes before the tiles. Otherwise rows that are not found are zero.
  bool resumes;

  auto fields() { return std::tie(row_bytes, first_rows, resumes); }
};

/// Joins two results of `GatherRows` on different tiles. It may reuse the first's buffer.
struct JoinRows {
  static constexpr std::string_view kernel = "join_rows";

  auto fields() { return std::tie(); }
};

/// L, with its ones, or U from a diagonal tile that holds both.
struct SplitFactors {
  static constexpr std::string_view kernel = "split_factors";
  DType dtype;
  Index rows;
  Index columns;
  bool upper;

  auto fields() { return std::tie(dtype, rows, columns, upper); }
};

/// A product of pivots that can neither overflow nor underflow.
struct PivotProduct {
  double fraction = 1;
  Index exponent = 0;
};

/// Multiplies a `PivotProduct`, which is input 2 if there is one, by a factored top and the sign
/// of its pivots. Gives the new product, or with three outputs the determinant, its sign and the
/// logarithm of its size.
struct MultiplyPivots {
  static constexpr std::string_view kernel = "multiply_pivots";
  DType dtype;
  Index side;

  auto fields() { return std::tie(dtype, side); }
};

/// All the steps on one small matrix.
struct WholeLu {
  static constexpr std::string_view kernel = "whole_lu";
  enum class Result : std::uint8_t {
    factors,      ///< The permutation, L and U.
    solution,     ///< For the right-hand sides in input 1.
    determinant,  ///< As `MultiplyPivots` gives it.
  };
  DType dtype;
  Result result;
  Index rows;
  Index columns;

  auto fields() { return std::tie(dtype, result, rows, columns); }
};

}  // namespace tegula
