#pragma once

#include <cudnn.h>

#include <array>

#include "kernels/convolution.hpp"
#include "kernels/cuda/owned.hpp"
#include "kernels/device.hpp"

namespace tegula::cuda {

/// Of an array with four axes.
using Lengths = std::array<Index, 4>;

/// A convolution of dense arrays by cuDNN. Arrays come in the order of their roles.
class DenseConvolution {
 public:
  DenseConvolution(Device& device, DType dtype, ConvolutionRole result,
                   const std::array<Lengths, 3>& shapes, const Slide& rows, const Slide& columns);

  Index workspace_bytes() const { return static_cast<Index>(workspace_bytes_); }
  /// Writes the result's array, or adds to it.
  void enqueue(Device& device, const std::array<std::byte*, 3>& arrays, bool adds,
               std::byte* workspace) const;

 private:
  DType dtype_;
  ConvolutionRole result_;
  Owned<cudnnTensorDescriptor_t> input_;
  Owned<cudnnFilterDescriptor_t> weight_;
  Owned<cudnnTensorDescriptor_t> output_;
  Owned<cudnnConvolutionDescriptor_t> window_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace tegula::cuda
