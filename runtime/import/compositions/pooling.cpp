#include <algorithm>
#include <limits>

#include <tegula/convolution.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "import/compositions/axes.hpp"
#include "import/compositions/sweep.hpp"
#include "import/compositions/widening.hpp"
#include "ops/promotion.hpp"
#include "ops/slice.hpp"

namespace tegula::import {
namespace {

constexpr double lowest = -std::numeric_limits<double>::infinity();

/// Whether the ordinary pooling ops take these margins.
bool has_plain_margins(const std::vector<Sweep>& sweeps) {
  return std::all_of(sweeps.begin(), sweeps.end(), [](const Sweep& sweep) {
    return sweep.margin.before == sweep.margin.after && 2 * sweep.margin.before <= sweep.taps;
  });
}

Shape plain_margins(const std::vector<Sweep>& sweeps) {
  Shape margins;
  for (const Sweep& sweep : sweeps) margins.push_back(sweep.margin.before);
  return margins;
}

/// Pools one axis after another. `reduce` is `max` or `sum`.
Tensor pool_by_axes(Tensor x, const std::vector<Sweep>& sweeps, Scalar filler,
                    Tensor (*reduce)(Tensor, const ReduceOptions&)) {
  for (Index axis = 2; axis < x.ndim(); ++axis) {
    const Sweep& sweep = sweeps[axis - 2];
    if (sweep.taps == 1 && sweep.stride == 1 && sweep.margin == Margin{}) continue;
    x = reduce(unfold(std::move(x), axis, sweep, filler), {.axis = axis + 1});
  }
  return x;
}

}  // namespace

Tensor max_pool(Tensor x, Window window) {
  const std::vector<Sweep> sweeps = sweeps_of("pooling", x, window);
  const DType dtype = x.dtype();
  x = widened(std::move(x));
  if (sweeps.size() > 2) return astype(pool_by_axes(std::move(x), sweeps, lowest, max), dtype);
  MaxPoolOptions options{each(sweeps, &Sweep::stride), plain_margins(sweeps),
                         each(sweeps, &Sweep::dilation), window.ceil_mode};
  if (!has_plain_margins(sweeps)) {
    window.margins.clear();
    for (const Sweep& sweep : sweeps) window.margins.push_back(sweep.reach());
    x = pad(std::move(x), window.margins, PadMode::constant, lowest);
    options.padding = {0};
    options.ceil_mode = false;
  }
  x = (sweeps.size() == 1 ? max_pool1d : max_pool2d)(std::move(x), window.size, options);
  // Unpadded, it cannot know that a last window starts past the input.
  for (Index axis = 2; axis < x.ndim(); ++axis) {
    x = slice_along(std::move(x), axis, {.stop = sweeps[axis - 2].count});
  }
  return astype(std::move(x), dtype);
}

Tensor max_pool_positions(Tensor x, const Window& window) {
  const std::vector<Sweep> sweeps = sweeps_of("pooling", x, window);
  const Index nowhere = x.size();
  Tensor positions = reshape(arange(nowhere), x.shape());
  x = widened(std::move(x));
  for (Index axis = x.ndim() - 1; axis >= 2; --axis) {
    const Tensor taps = unfold(std::move(x), axis, sweeps[axis - 2], lowest);
    x = max(taps, {.axis = axis + 1});
    Tensor wins = (taps == expand_dims(x, {axis + 1})) | isnan(taps);
    positions = unfold(std::move(positions), axis, sweeps[axis - 2], nowhere);
    positions = min(where(std::move(wins), std::move(positions), nowhere), {.axis = axis + 1});
  }
  return positions;
}

Tensor average_pool(Tensor x, const Window& window, bool counts_margins) {
  const std::vector<Sweep> sweeps = sweeps_of("pooling", x, window);
  const bool is_dense = each(sweeps, &Sweep::dilation) == Shape(sweeps.size(), 1);
  if (sweeps.size() <= 2 && is_dense && has_plain_margins(sweeps)) {
    return (sweeps.size() == 1 ? avg_pool1d : avg_pool2d)(
        std::move(x), window.size,
        {each(sweeps, &Sweep::stride), plain_margins(sweeps), window.ceil_mode, counts_margins});
  }
  const DType dtype = floating_type(x.dtype());
  x = pool_by_axes(widened(std::move(x)), sweeps, 0, sum);
  for (Index axis = 2; axis < x.ndim(); ++axis) {
    const Sweep& sweep = sweeps[axis - 2];
    const Margin counted = counts_margins ? sweep.margin : Margin{};
    const Tensor places = sweep.places() - sweep.margin.before;
    Tensor taps = sum((places >= -counted.before) & (places < sweep.length + counted.after),
                      {.axis = 1, .dtype = x.dtype()});
    x /= along_axis(std::move(taps), axis, x.ndim());
  }
  return astype(std::move(x), dtype);
}

Tensor norm_pool(Tensor x, const Window& window, double p) {
  const std::vector<Sweep> sweeps = sweeps_of("pooling", x, window);
  const DType dtype = floating_type(x.dtype());
  return astype(pow(pool_by_axes(pow(abs(widened(std::move(x))), p), sweeps, 0, sum), 1 / p),
                dtype);
}

}  // namespace tegula::import
