#pragma once

#include "kernels/runs.hpp"

namespace tegula {

/// The stretch of an axis that one tile holds.
struct HeldPart {
  Index start;
  Index length;
  Index axis_length;
};

/// Walks a tile of `listed` whose elements have indices along the axis: one vector for all lines if
/// `shared`, and otherwise one each. Where an index points into the tile that holds `part`, it
/// calls `visit(offset in listed, offset in that tile, count)`.
template <class Visit>
void for_each_indexed(AxisLayout listed, bool shared, const Index* indices, HeldPart part,
                      Visit visit) {
  const auto [outer, length, inner] = listed;
  const Index per_index = shared ? inner : 1;
  for (Index block = 0, offset = 0; block < outer; ++block) {
    const Index* next = shared ? indices : indices + offset;
    for (Index i = 0; i < length; ++i, offset += inner) {
      for (Index k = 0; k < inner; k += per_index) {
        const Index index = *next++;
        const Index row = (index < 0 ? index + part.axis_length : index) - part.start;
        if (row < 0 || row >= part.length) continue;
        visit(offset + k, (block * part.length + row) * inner + k, per_index);
      }
    }
  }
}

}  // namespace tegula
