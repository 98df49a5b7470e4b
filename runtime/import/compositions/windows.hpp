#pragma once

#include <cstdint>
#include <vector>

#include <tegula/tensor.hpp>

#include "import/compositions/padding.hpp"

// Convolution and pooling of (batch, channels, …), with any number of spatial axes and any margins.

namespace tegula::import {

enum class AutoPad : std::uint8_t {
  none,
  same_upper,  ///< Margins that give ceil(length / stride) outputs; an odd element goes after.
  same_lower,  ///< The same, and it goes before.
};

/// Each list has an entry for each spatial axis, or is empty for the default.
struct Window {
  Shape size{};  ///< A convolution takes it from its weight.
  Shape stride{};
  Shape dilation{};
  std::vector<Margin> margins{};
  AutoPad auto_pad = AutoPad::none;  ///< Replaces `margins`.
  /// For pooling: keeps a last window that hangs over the end, unless it starts past the input.
  bool ceil_mode = false;
};

/// `weight` is (out channels, in channels / groups, …), and `bias` (out channels) or absent.
Tensor convolve(Tensor x, Tensor weight, Tensor bias, Window window, Index groups = 1);

struct TransposedSize {
  Shape extra{};    ///< PyTorch's `output_padding`.
  Shape lengths{};  ///< If given, the result's spatial lengths, from which the margins follow.
};

/// `weight` is (in channels, out channels / groups, …). The margins are cut from the result.
Tensor convolve_transposed(Tensor x, Tensor weight, Tensor bias, Window window, Index groups = 1,
                           const TransposedSize& size = {});

Tensor max_pool(Tensor x, Window window);
/// Where in `x`, as a row-major int64 position, the first largest element of each window lies.
Tensor max_pool_positions(Tensor x, const Window& window);
Tensor average_pool(Tensor x, const Window& window, bool counts_margins);
/// The `p`-norm of each window.
Tensor norm_pool(Tensor x, const Window& window, double p);

}  // namespace tegula::import
