#pragma once

#include <vector>

#include <tegula/tensor.hpp>

// Convolution, pooling and batch norm, with PyTorch's layouts and results. An input is
// (batch, channels, length) or (batch, channels, height, width); convolution and pooling also take
// one without the batch axis. A result keeps its input's cuts along the batch axis.

namespace tegula {

/// Each list has a number for each spatial axis, or one for all of them.
struct ConvolutionOptions {
  std::vector<Index> stride{1};
  /// Zeros on both sides.
  std::vector<Index> padding{0};
  std::vector<Index> dilation{1};
  Index groups{1};
};

/// `weight` is (out channels, in channels / groups, length), and `bias` (out channels) or absent.
Tensor conv1d(Tensor x, Tensor weight, Tensor bias = {}, const ConvolutionOptions& options = {});
/// `weight` is (out channels, in channels / groups, height, width).
Tensor conv2d(Tensor x, Tensor weight, Tensor bias = {}, const ConvolutionOptions& options = {});

struct MaxPoolOptions {
  /// The kernel's size, if empty.
  std::vector<Index> stride{};
  /// At most half of the kernel's size.
  std::vector<Index> padding{0};
  std::vector<Index> dilation{1};
  /// Keeps a last window that hangs over the end.
  bool ceil_mode{false};
};

/// The gradient goes to the first of a window's largest elements. A NaN is the largest.
Tensor max_pool1d(Tensor x, const std::vector<Index>& kernel_size,
                  const MaxPoolOptions& options = {});
Tensor max_pool2d(Tensor x, const std::vector<Index>& kernel_size,
                  const MaxPoolOptions& options = {});

struct AvgPoolOptions {
  /// The kernel's size, if empty.
  std::vector<Index> stride{};
  /// At most half of the kernel's size.
  std::vector<Index> padding{0};
  /// Keeps a last window that hangs over the end.
  bool ceil_mode{false};
  /// Whether the padding counts towards a window's divisor.
  bool count_include_pad{true};
};

/// The mean of each window.
Tensor avg_pool1d(Tensor x, const std::vector<Index>& kernel_size,
                  const AvgPoolOptions& options = {});
Tensor avg_pool2d(Tensor x, const std::vector<Index>& kernel_size,
                  const AvgPoolOptions& options = {});

struct BatchNormOptions {
  /// The batch's share in the new running statistics. Only training reads it.
  double momentum{0.1};
  double eps{1e-5};
};

/// The inference form, for `x` of (batch, channels, …). The other tensors are (channels), or
/// absent. Without running statistics it takes the batch's own.
Tensor batch_norm(Tensor x, Tensor running_mean, Tensor running_var, Tensor weight = {},
                  Tensor bias = {}, BatchNormOptions options = {});

struct BatchNormResult {
  Tensor output;
  /// The new running statistics, which are never tracked. Where there were no old ones, the
  /// batch's mean and unbiased variance.
  Tensor running_mean;
  Tensor running_var;
};

/// The training form, which normalises by the statistics of the whole batch, however it is cut.
/// With one value a channel, the output is the bias and the running variance stays as it is.
BatchNormResult batch_norm_training(Tensor x, Tensor running_mean, Tensor running_var,
                                    Tensor weight = {}, Tensor bias = {},
                                    BatchNormOptions options = {});

}  // namespace tegula
