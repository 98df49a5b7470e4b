#pragma once

#include "kernels/gpu/launch.hpp"
#include "kernels/runs.hpp"

namespace tegula::gpu {

/// Passes the numbers `outer`, `along` and `inner`.
inline Launch& pass_layout(Launch& launch, const AxisLayout& layout) {
  return launch.number("outer", layout.outer)
      .number("along", layout.length)
      .number("inner", layout.inner);
}

/// Defines `row_of(index)`: where an index along a whole axis points in the tile that holds `rows`
/// of it from `first_row` on, or -1.
inline Launch& define_rows(Launch& launch, Index first_row, Index rows, Index axis_length) {
  return launch.number("first_row", first_row)
      .number("rows", rows)
      .number("axis_length", axis_length)
      .define(R"(
FUNCTION i64 row_within(i64 index, i64 first_row, i64 rows, i64 axis_length) {
  const u64 row = (u64)(index < 0 ? index + axis_length : index) - (u64)first_row;
  return row < (u64)rows ? (i64)row : -1;
}
#define row_of(index) row_within(index, first_row, rows, axis_length))");
}

}  // namespace tegula::gpu
