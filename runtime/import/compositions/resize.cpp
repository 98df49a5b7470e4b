#include "import/compositions/resize.hpp"

#include <algorithm>
#include <cmath>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/widening.hpp"
#include "ops/slice.hpp"

namespace tegula::import {
namespace {

/// Models give scales in float32. So a position that misses a whole or a half by their rounding is
/// put on it, where it decides which element is the nearest, or whether it is outside.
Tensor positions_of(const Sampling& sampling) {
  const Tensor exact = arange(sampling.length, {DType::float64}) * sampling.step + sampling.start;
  const Tensor half = round(exact * 2) / 2;
  return where(abs(exact - half) <= minimum((abs(exact) + 1) * 0x1p-24, 1e-3), half, exact);
}

Tensor elements_at(Tensor x, Index axis, Tensor places) {
  const Index last = x.shape(axis) - 1;
  return take(std::move(x), clip(astype(std::move(places), DType::int64), {0, last}), {axis});
}

Tensor nearest_places(const Tensor& positions, Rounding rounding) {
  if (rounding == Rounding::half_down) return ceil(positions - 0.5);
  if (rounding == Rounding::half_up) return floor(positions + 0.5);
  return rounding == Rounding::down ? floor(positions) : ceil(positions);
}

Tensor interpolate(const Tensor& x, const Sampling& sampling, const Tensor& positions,
                   const ResizeOptions& options) {
  const Index length = x.shape(sampling.axis);
  const double spread = std::clamp(sampling.spread, 1.0, 2.0 * static_cast<double>(length));
  const auto radius =
      static_cast<Index>(std::ceil(spread * (options.mode == Interpolation::cubic ? 2 : 1)));
  std::vector<Tensor> places;
  std::vector<Tensor> weights;
  Tensor total;
  for (Index tap = 1 - radius; tap <= radius; ++tap) {
    const Tensor& place = places.emplace_back(floor(positions) + tap);
    Tensor weight = interpolation_weight((place - positions) / spread, options);
    if (options.excludes_outside) weight *= (place >= 0) & (place < length);
    total = total.has_value() ? total + weight : weight;
    weights.push_back(std::move(weight));
  }
  Tensor result;
  for (std::size_t tap = 0; tap < places.size(); ++tap) {
    Tensor share = elements_at(x, sampling.axis, places[tap]) *
                   along_axis(astype(weights[tap] / total, x.dtype()), sampling.axis, x.ndim());
    result = tap == 0 ? std::move(share) : std::move(result) + std::move(share);
  }
  return result;
}

}  // namespace

Sampling half_pixel_sampling(Index axis, Index length, double scale) {
  return {axis, length, 0.5 / scale - 0.5, 1 / scale};
}

Sampling corner_sampling(Index axis, Index length, Index input_length) {
  if (length <= 1) return {axis, length};
  return {axis, length, 0, static_cast<double>(input_length - 1) / static_cast<double>(length - 1)};
}

Tensor interpolation_weight(Tensor distance, const ResizeOptions& options) {
  const Tensor d = abs(std::move(distance));
  if (options.mode == Interpolation::linear) return relu(1 - d);
  const double a = options.cubic_coefficient;
  return where(d <= 1, ((a + 2) * d - (a + 3)) * square(d) + 1,
               where(d < 2, a * (d - 1) * square(d - 2), 0));
}

Tensor resize(Tensor x, const std::vector<Sampling>& samplings, const ResizeOptions& options) {
  const DType dtype = x.dtype();
  const bool blends = options.mode != Interpolation::nearest;
  if (blends) x = widened(std::move(x));
  // The last axis is the slowest to pick from, so it goes first, while an image is still small.
  for (auto next = samplings.rbegin(); next != samplings.rend(); ++next) {
    const Sampling& sampling = *next;
    const Index length = x.shape(sampling.axis);
    if (sampling.length == length && sampling.start == 0 && sampling.step == 1) continue;
    if (sampling.length < 0 || (length == 0 && sampling.length > 0)) {
      refuse("resize: axis {} of shape {} cannot get the length {}", sampling.axis,
             to_string(x.shape()), sampling.length);
    }
    if (sampling.length == 0) {
      x = slice_along(std::move(x), sampling.axis, {0, 0});
      continue;
    }
    if (!std::isfinite(sampling.start + sampling.step + sampling.spread)) {
      refuse("resize: the positions along axis {} are not finite", sampling.axis);
    }
    const Tensor positions = positions_of(sampling);
    x = blends
            ? interpolate(x, sampling, positions, options)
            : elements_at(std::move(x), sampling.axis, nearest_places(positions, options.rounding));
    if (!options.outside) continue;
    Tensor is_outside =
        along_axis((positions < 0) | (positions > length - 1), sampling.axis, x.ndim());
    Tensor filler = astype(full({}, *options.outside), x.dtype());
    x = where(std::move(is_outside), std::move(filler), std::move(x));
  }
  return astype(blends && !is_floating(dtype) ? round(std::move(x)) : std::move(x), dtype);
}

}  // namespace tegula::import
