#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

namespace tegula {

/// The `power`-norms of a float32 or float64 tile along some axes, in float64. The elements are
/// scaled first, so nothing overflows or underflows unless the norm does.
struct TileNorms {
  static constexpr std::string_view kernel = "tile_norms";
  DType dtype;
  double power;
  WordSpan lengths;
  /// How far a step along each axis moves in the output: 0 along those that are reduced.
  WordSpan strides;

  auto fields() { return std::tie(dtype, power, lengths, strides); }
};

}  // namespace tegula
