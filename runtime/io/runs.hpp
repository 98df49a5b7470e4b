#pragma once

#include "io/file_kernels.hpp"

namespace tegula::io {

/// Calls `visit(in_array, in_tile, count)`, all in elements, for each longest run of a box that is
/// unbroken in its array.
template <class Visit>
void for_each_run(const Box& box, Visit visit) {
  std::size_t outer = box.shape.size();
  Index run = 1;
  while (outer > 0) {
    run *= box.lengths[--outer];
    if (box.lengths[outer] != box.shape[outer]) break;
  }
  Index runs = run == 0 ? 0 : 1;
  for (const Index length : box.lengths.first(outer)) runs *= length;
  for (Index i = 0; i < runs; ++i) {
    Index in_array = 0;
    Index stride = 1;
    Index rest = i;
    for (std::size_t axis = box.shape.size(); axis-- > 0; stride *= box.shape[axis]) {
      in_array += box.starts[axis] * stride;
      if (axis >= outer) continue;
      in_array += rest % box.lengths[axis] * stride;
      rest /= box.lengths[axis];
    }
    visit(in_array, i * run, run);
  }
}

}  // namespace tegula::io
