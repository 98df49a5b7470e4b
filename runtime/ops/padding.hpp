#pragma once

#include <tegula/tensor.hpp>

// Slicing along one axis, and its adjoint. A negative axis counts from the end.

namespace tegula {

/// `x` from `start` on, amid zeros that make the axis `length` long.
Tensor pad_along(Tensor x, Index axis, Index start, Index length);

}  // namespace tegula
