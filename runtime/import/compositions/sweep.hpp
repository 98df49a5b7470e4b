#pragma once

#include <string_view>
#include <vector>

#include "import/compositions/windows.hpp"

// What convolution and pooling share: a window's way along each spatial axis.

namespace tegula::import {

struct Sweep {
  Index taps = 1;
  Index stride = 1;
  Index dilation = 1;
  Margin margin{};
  Index length = 0;  ///< Of the input.
  Index count = 0;   ///< Of windows.

  /// From a window's first tap to its last.
  Index span() const { return (taps - 1) * dilation + 1; }
  /// The margin that holds every window. It passes `margin` only in `ceil_mode`.
  Margin reach() const {
    return {margin.before,
            std::max(margin.after, (count - 1) * stride + span() - margin.before - length)};
  }
  /// (count, taps): where each tap lies in the padded axis.
  Tensor places() const;
};

/// The checked settings of `window`, with no `count` yet, and with `auto_pad` not yet applied.
std::vector<Sweep> settings_of(std::string_view op, const Tensor& x, const Window& window);
/// The same, complete. Refuses a window that does not fit.
std::vector<Sweep> sweeps_of(std::string_view op, const Tensor& x, const Window& window);

/// One setting of each sweep: `each(sweeps, &Sweep::stride)`.
Shape each(const std::vector<Sweep>& sweeps, Index Sweep::*setting);

/// Replaces `axis` by two: the windows, and their taps. The margins hold `filler`.
Tensor unfold(Tensor x, Index axis, const Sweep& sweep, Scalar filler);

}  // namespace tegula::import
