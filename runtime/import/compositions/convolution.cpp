#include <tegula/convolution.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/blocks.hpp"
#include "import/compositions/sweep.hpp"
#include "ops/layout.hpp"

namespace tegula::import {
namespace {

/// `x` with `axis` and the next one merged.
Tensor merged(Tensor x, Index axis) {
  Shape shape = x.shape();
  shape[axis + 1] *= shape[axis];
  shape.erase(shape.begin() + axis);
  return reshape(std::move(x), shape);
}

/// `x` with `axis` split in two.
Tensor parted(Tensor x, Index axis, Index outer, Index inner) {
  Shape shape = x.shape();
  shape[axis] = inner;
  shape.insert(shape.begin() + axis, outer);
  return reshape(std::move(x), shape);
}

Tensor sweep_filters(Tensor x, Tensor weight, Tensor bias, std::vector<Sweep> sweeps,
                     Index groups) {
  if (sweeps.size() > 2) {
    // The first axis's windows become samples, and their taps channels.
    const Sweep first = sweeps.front();
    const Index batch = x.shape(0);
    sweeps.erase(sweeps.begin());
    x = merged(merged(moveaxis(unfold(std::move(x), 2, first, 0), {2}, {1}), 2), 0);
    Tensor y = sweep_filters(std::move(x), merged(std::move(weight), 1), std::move(bias),
                             std::move(sweeps), groups);
    return moveaxis(parted(std::move(y), 0, batch, first.count), {1}, {2});
  }
  Shape even;
  std::vector<Margin> uneven;
  for (const Sweep& sweep : sweeps) {
    const auto [before, after] = sweep.margin;
    // Often no window reaches the part of a margin that makes it uneven.
    const Index room = sweep.length + 2 * before - sweep.span();
    const bool is_as_even = room >= 0 && room / sweep.stride + 1 == sweep.count;
    const Index shared = even.emplace_back(is_as_even ? before : std::min(before, after));
    uneven.push_back(is_as_even ? Margin{} : Margin{before - shared, after - shared});
  }
  return (sweeps.size() == 1 ? conv1d : conv2d)(
      pad(std::move(x), uneven), std::move(weight), std::move(bias),
      {each(sweeps, &Sweep::stride), even, each(sweeps, &Sweep::dilation), groups});
}

void take_size(Window& window, const Tensor& x, const Tensor& weight) {
  require_elements("convolution", x, 3);
  if (weight.ndim() != x.ndim() || weight.size() == 0) {
    refuse("convolution: a weight of shape {} does not fit an input of shape {}",
           to_string(weight.shape()), to_string(x.shape()));
  }
  const Shape size(weight.shape().begin() + 2, weight.shape().end());
  if (!window.size.empty() && window.size != size) {
    refuse("convolution: the window {} is not that of weight {}", to_string(window.size),
           to_string(weight.shape()));
  }
  window.size = size;
}

Index phase_taps(const Sweep& sweep) { return ceil_div(sweep.span(), sweep.stride); }

/// Outputs that are a stride apart use the same taps, so each such phase is a plain convolution.
/// Gives their filters as (out channels × phases, in channels / groups, taps…).
Tensor phase_filters(Tensor weight, const std::vector<Sweep>& sweeps, Index groups) {
  Shape shape{weight.shape(1) * groups, weight.shape(0) / groups};
  std::vector<Index> phases{0, 2};
  std::vector<Index> taps{1};
  weight = parted(std::move(weight), 0, groups, shape[1]);
  Index axis = 3;
  for (const Sweep& sweep : sweeps) {
    const Index count = phase_taps(sweep);
    weight =
        pad_axis(expand_dims(std::move(weight), {axis + 1}), axis + 1, {0, sweep.dilation - 1});
    weight = pad_axis(merged(std::move(weight), axis), axis,
                      {0, count * sweep.stride - sweep.taps * sweep.dilation});
    weight = flip(parted(std::move(weight), axis, count, sweep.stride), {axis});
    taps.push_back(axis++);
    phases.push_back(axis++);
    shape[0] *= sweep.stride;
    shape.push_back(count);
  }
  phases.insert(phases.end(), taps.begin(), taps.end());
  return reshape(permute_dims(std::move(weight), phases), shape);
}

/// What to add to the phases' outputs along one axis. Mostly it is negative.
Margin transposed_margin(const Sweep& sweep, AutoPad auto_pad, Index extra,
                         std::optional<Index> wanted) {
  const Index whole = (sweep.length - 1) * sweep.stride + sweep.span() + extra;
  if (!wanted && auto_pad != AutoPad::none) wanted = sweep.length * sweep.stride;
  Margin cut = sweep.margin;
  if (wanted) {
    const Index total = whole - *wanted;
    // A result longer than the taps reach grows at its end alone.
    cut.before =
        std::max<Index>(0, auto_pad == AutoPad::same_upper ? total / 2 : total - total / 2);
    cut.after = total - cut.before;
  }
  const Index made = (sweep.length + phase_taps(sweep) - 1) * sweep.stride;
  return {-cut.before, whole - made - cut.after};
}

void check_transposed(const Tensor& x, const Tensor& weight, const Tensor& bias, Index groups,
                      const TransposedSize& size) {
  if (weight.shape(0) != x.shape(1) || groups < 1 || x.shape(1) % groups != 0 ||
      (bias.has_value() && bias.shape() != Shape{weight.shape(1) * groups})) {
    refuse(
        "transposed convolution: weight {} in {} groups does not fit an input of shape {}, or its "
        "bias",
        to_string(weight.shape()), groups, to_string(x.shape()));
  }
  for (const Shape& lengths : {size.extra, size.lengths}) {
    if (!lengths.empty() && std::ssize(lengths) != x.ndim() - 2) {
      refuse("transposed convolution: {} needs an entry for each spatial axis of shape {}",
             to_string(lengths), to_string(x.shape()));
    }
    for (const Index length : lengths) element_count({length});  // Refuses an unsound one.
  }
}

}  // namespace

Tensor convolve(Tensor x, Tensor weight, Tensor bias, Window window, Index groups) {
  take_size(window, x, weight);
  std::vector<Sweep> sweeps = sweeps_of("convolution", x, window);
  return sweep_filters(std::move(x), std::move(weight), std::move(bias), std::move(sweeps), groups);
}

Tensor convolve_transposed(Tensor x, Tensor weight, Tensor bias, Window window, Index groups,
                           const TransposedSize& size) {
  take_size(window, x, weight);
  check_transposed(x, weight, bias, groups, size);
  const std::vector<Sweep> sweeps = settings_of("transposed convolution", x, window);
  Shape shape{x.shape(0), weight.shape(1) * groups};
  Window full;
  std::vector<Margin> margins;
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    shape.push_back(sweeps[i].stride);
    full.margins.push_back({phase_taps(sweeps[i]) - 1, phase_taps(sweeps[i]) - 1});
    margins.push_back(
        transposed_margin(sweeps[i], window.auto_pad, size.extra.empty() ? 0 : size.extra[i],
                          size.lengths.empty() ? std::nullopt : std::optional(size.lengths[i])));
  }
  Tensor y = convolve(std::move(x), phase_filters(std::move(weight), sweeps, groups), {},
                      std::move(full), groups);
  shape.insert(shape.end(), y.shape().begin() + 2, y.shape().end());
  y = pad(interleave(reshape(std::move(y), shape)), margins);
  if (!bias.has_value()) return y;
  return std::move(y) + along_axis(std::move(bias), 1, std::ssize(sweeps) + 2);
}

}  // namespace tegula::import
