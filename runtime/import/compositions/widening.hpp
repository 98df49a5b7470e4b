#pragma once

#include <tegula/tensor.hpp>

namespace tegula::import {

/// `x` in float32 or float64, whichever holds it.
Tensor widened(Tensor x);

}  // namespace tegula::import
