#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

namespace tegula {

/// Passes on a tile of float32 or float64 values of a matrix, and fails if one is not finite. For
/// results that have no NaN to show it with. It may reuse its input's buffer.
struct RequireFinite {
  static constexpr std::string_view kernel = "require_finite";
  DType dtype;

  auto fields() { return std::tie(dtype); }
};

/// Passes on a tile of int64 indices, and fails if one names none of a table's `count` rows. It may
/// reuse its input's buffer.
struct RequireRows {
  static constexpr std::string_view kernel = "require_rows";
  Index count;

  auto fields() { return std::tie(count); }
};

}  // namespace tegula
