#pragma once

#include "kernels/kernel.hpp"

// Products in float32 whose right factor is *packed*: it lies as panels of `packed_columns`
// columns, one after another, each row by row. The last panel is as narrow as what is left.

namespace tegula {

constexpr Index packed_columns = 16;

/// Packs a matrix of `terms` × `columns`, or one that is stored as its transpose.
struct PackFactor {
  static constexpr std::string_view kernel = "pack_factor";
  Index terms;
  Index columns;
  bool transposed;

  auto fields() { return std::tie(terms, columns, transposed); }
};

/// Some of an axis.
struct AxisPart {
  Index first;
  Index count;
  /// The length of the whole axis.
  Index of;

  auto fields() { return std::tie(first, count, of); }
};

/// Some terms of some columns of a result. Input 0 is the left factor with all its terms, and input
/// 1 is the packed part of the right one. Unless both parts are the first, input 2 is the result so
/// far, whose buffer it may reuse.
///
/// An element's terms are added one by one, so its bits depend on no cut.
struct TimesPacked {
  static constexpr std::string_view kernel = "times_packed";
  Index rows;
  AxisPart terms;
  AxisPart columns;
  /// As in `ProductFinish`.
  WordSpan epilogue{};

  bool continues() const { return terms.first > 0 || columns.first > 0; }
  auto fields() { return std::tie(rows, terms, columns, epilogue); }
};

}  // namespace tegula
