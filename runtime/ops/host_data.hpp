#pragma once

#include <memory>

#include <tegula/tensor.hpp>

namespace tegula {

/// A value whose tiles are empty, and whose tasks copy `x` to `destination` on rank 0.
Tensor deliver(Tensor x, std::shared_ptr<void> destination);

}  // namespace tegula
