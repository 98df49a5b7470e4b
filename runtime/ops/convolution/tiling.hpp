#pragma once

#include "graph/op.hpp"
#include "ops/convolution/windows.hpp"

namespace tegula {

struct ConvolutionAttributes {
  ConvolutionRole result{};
  Slides slides{};
  Index groups = 1;

  auto fields() { return std::tie(result, slides, groups); }
};

/// Makes one of a convolution's three tensors from the other two, which are its operands in the
/// order of their roles. The input and the output have the same cuts along the batch axis, and the
/// weight has none across its taps. For an output, a bias with its channels' cuts may follow.
const Op& convolution_op();

}  // namespace tegula
