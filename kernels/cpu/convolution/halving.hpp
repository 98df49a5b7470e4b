#pragma once

#include "kernels/convolution.hpp"

namespace tegula {

/// Runs the usual max pooling, of float32 in windows of 2 × 2 that lie side by side, or a step of
/// its gradient. Returns false, having done nothing, for any other task.
bool pool_by_halving(const Pool& task, const KernelCall& call);

}  // namespace tegula
