#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Products in float32 or float64 with a matrix W of `height` × `width` that is stored as slabs:
// tiles of whole rows, from the top.

namespace tegula {

/// X·W or X·Wᵀ. Input 0 is X, which has `rows` rows, and the others are the slabs.
struct TimesSlabs {
  static constexpr std::string_view kernel = "times_slabs";
  DType dtype;
  Index rows;
  Index height;
  Index width;
  bool transposed;

  auto fields() { return std::tie(dtype, rows, height, width, transposed); }
};

/// Up to this many rows, a product is added to another with the bits that `AddProducts` gives.
constexpr Index most_added_rows = 256;

/// W = Aᵀ·B, for inputs of `rows` rows, plus the same of inputs 2 and 3 if there are such, which
/// needs `most_added_rows` or fewer. The outputs are the slabs.
struct IntoSlabs {
  static constexpr std::string_view kernel = "into_slabs";
  DType dtype;
  Index rows;
  Index height;
  Index width;

  auto fields() { return std::tie(dtype, rows, height, width); }
};

}  // namespace tegula
