#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula::import {

/// Along one axis, output `i` samples the input at the position `start + i * step`, where whole
/// numbers are the input's elements. Positions outside it take the nearest edge.
struct Sampling {
  Index axis = 0;
  Index length = 0;
  double start = 0;
  double step = 1;
  double spread = 1;  ///< Above 1, it widens the filter against aliasing.
};

/// Outputs and inputs are cells of one span (`align_corners=False`). `scale` is outputs per input.
Sampling half_pixel_sampling(Index axis, Index length, double scale);
/// The first and last outputs lie on the first and last of `input_length` inputs.
Sampling corner_sampling(Index axis, Index length, Index input_length);

enum class Interpolation : std::uint8_t { nearest, linear, cubic };
enum class Rounding : std::uint8_t { half_down, half_up, down, up };

struct ResizeOptions {
  Interpolation mode = Interpolation::nearest;
  Rounding rounding = Rounding::down;  ///< For `nearest`.
  double cubic_coefficient = -0.75;
  /// Gives no weight to neighbours past an edge, in place of repeating the edge.
  bool excludes_outside = false;
  /// If given, the value of outputs whose position is outside the input.
  std::optional<double> outside{};
};

/// The weight of an element at `distance` from a position, for `linear` or `cubic`.
Tensor interpolation_weight(Tensor distance, const ResizeOptions& options);

/// Keeps the type of `x`; integers are rounded.
Tensor resize(Tensor x, const std::vector<Sampling>& samplings, const ResizeOptions& options);

}  // namespace tegula::import
