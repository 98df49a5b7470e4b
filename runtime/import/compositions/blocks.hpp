#pragma once

#include <tegula/tensor.hpp>

namespace tegula::import {

/// (batch, channels, `blocks`…, lengths…), with each block's elements spread over the lengths.
Tensor interleave(Tensor x);
/// Moves channels into blocks of rows and columns, for (batch, channels, height, width). With
/// `channels_first`, a block's elements are neighbouring channels, as in PyTorch's `pixel_shuffle`.
Tensor depth_to_space(Tensor x, Index block, bool channels_first);
/// Its inverse.
Tensor space_to_depth(Tensor x, Index block, bool channels_first);

}  // namespace tegula::import
