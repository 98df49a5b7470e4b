#pragma once

#include "graph/node.hpp"
#include "kernels/channels_last.hpp"
#include "ops/convolution/windows.hpp"

// How an executable that is tuned for inference convolves and pools on the CPU. Each call moves its
// input's channels last, does its work there, and moves the result's channels back. The pass
// `channels-last` then removes the moves between layers, which changes no bit.

namespace tegula {

/// These take a batch of images or signals, and give a result of `shape`. It has no value outside
/// `Inference`, or where the general kernels serve better.
Tensor convolve_channels_last(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const Slides& slides, Index groups, const Shape& shape);
Tensor pool_channels_last(const Tensor& x, Pooling how, const Slides& slides, const Shape& shape);

/// `axes` with the one at position 1 moved to the end.
Shape with_channels_last(Shape axes);
/// The same tiles, with axis 1 moved to the end.
Grid with_channels_last(const Grid& grid);

/// These move the channels of each tile. `x` must not be cut along them. The first
/// takes it to have `ndim` axes, as broadcasting would.
Tensor channels_last(Tensor x, std::size_t ndim);
Tensor channels_first(Tensor x);

const Op& channels_last_op();
const Op& channels_first_op();

struct BandConvolution {
  Slides slides{};
  ConvolutionMethod method{};
  Index groups = 1;
  ConvolutionEpilogue epilogue{};

  auto fields() { return std::tie(slides, method, groups, epilogue); }
};

/// Its operands are the images, and then the other inputs of `ConvolveBands`.
const Op& band_convolution_op();

}  // namespace tegula
