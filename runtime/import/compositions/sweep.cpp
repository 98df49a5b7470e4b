#include "import/compositions/sweep.hpp"

#include <limits>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "ops/layout.hpp"

namespace tegula::import {
namespace {

/// Keeps all arithmetic on positions far from overflow.
Index checked(std::string_view op, std::string_view what, Index number, Index least) {
  constexpr Index most = std::numeric_limits<std::int32_t>::max() / 2;
  if (number < least || number > most) {
    refuse("{}: a {} must be from {} to {}, not {}", op, what, least, most, number);
  }
  return number;
}

Margin same_margin(const Sweep& sweep, AutoPad side) {
  const Index last_start = (ceil_div(sweep.length, sweep.stride) - 1) * sweep.stride;
  const Index total = std::max<Index>(0, last_start + sweep.span() - sweep.length);
  const Index before = side == AutoPad::same_upper ? total / 2 : total - total / 2;
  return {before, total - before};
}

}  // namespace

Tensor Sweep::places() const {
  return expand_dims(arange(count) * stride, {1}) + arange(taps) * dilation;
}

std::vector<Sweep> settings_of(std::string_view op, const Tensor& x, const Window& window) {
  require_elements(op, x, 3);
  const std::size_t axes = x.shape().size() - 2;
  const auto fits = [axes](const auto& list) { return list.empty() || list.size() == axes; };
  if (window.size.size() != axes || !fits(window.stride) || !fits(window.dilation) ||
      !fits(window.margins)) {
    refuse(
        "{}: the window {} and its strides, dilations and margins need an entry for each spatial "
        "axis of shape {}",
        op, to_string(window.size), to_string(x.shape()));
  }
  std::vector<Sweep> sweeps(axes);
  for (std::size_t i = 0; i < axes; ++i) {
    Sweep& sweep = sweeps[i];
    sweep.length = x.shape()[i + 2];
    if (sweep.length == 0)
      refuse("{}: the input of shape {} has no positions", op, to_string(x.shape()));
    sweep.taps = checked(op, "window's size", window.size[i], 1);
    if (!window.stride.empty()) sweep.stride = checked(op, "stride", window.stride[i], 1);
    if (!window.dilation.empty()) sweep.dilation = checked(op, "dilation", window.dilation[i], 1);
    if (window.margins.empty()) continue;
    sweep.margin = {checked(op, "margin", window.margins[i].before, 0),
                    checked(op, "margin", window.margins[i].after, 0)};
  }
  return sweeps;
}

std::vector<Sweep> sweeps_of(std::string_view op, const Tensor& x, const Window& window) {
  std::vector<Sweep> sweeps = settings_of(op, x, window);
  for (Sweep& sweep : sweeps) {
    if (window.auto_pad != AutoPad::none) sweep.margin = same_margin(sweep, window.auto_pad);
    const Index end = sweep.margin.before + sweep.length;
    const Index room =
        end + sweep.margin.after - sweep.span() + (window.ceil_mode ? sweep.stride - 1 : 0);
    if (room < 0) {
      refuse("{}: a window that spans {} does not fit length {} with margins of {} and {}", op,
             sweep.span(), sweep.length, sweep.margin.before, sweep.margin.after);
    }
    const Index last = room / sweep.stride;
    sweep.count = window.ceil_mode && last * sweep.stride >= end ? last : last + 1;
  }
  return sweeps;
}

Shape each(const std::vector<Sweep>& sweeps, Index Sweep::*setting) {
  Shape numbers;
  for (const Sweep& sweep : sweeps) numbers.push_back(sweep.*setting);
  return numbers;
}

Tensor unfold(Tensor x, Index axis, const Sweep& sweep, Scalar filler) {
  return take(pad_axis(std::move(x), axis, sweep.reach(), PadMode::constant, filler),
              sweep.places(), {axis});
}

}  // namespace tegula::import
