#pragma once

#include "kernels/gpu/launch.hpp"
#include "kernels/runs.hpp"

namespace tegula::gpu {

/// Defines `position_of(i)`: where the `i`-th element of the box lies in its tensor's row-major
/// order.
inline void define_positions(Launch& launch, const Box& box) {
  Axes axes(box.shape.size());
  Index first = 0;
  Index stride = 1;
  for (std::size_t axis = axes.size(); axis-- > 0; stride *= box.shape[axis]) {
    axes[axis] = {box.lengths[axis], stride};
    first += box.starts[axis] * stride;
  }
  launch.number("first_position", first)
      .offsets("position_offset", axes)
      .define("#define position_of(i) (first_position + position_offset(i))");
}

}  // namespace tegula::gpu
