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

/// W = Aᵀ·B, for inputs of `rows` rows. The outputs are the slabs.
struct IntoSlabs {
  static constexpr std::string_view kernel = "into_slabs";
  DType dtype;
  Index rows;
  Index height;
  Index width;

  auto fields() { return std::tie(dtype, rows, height, width); }
};

}  // namespace tegula
