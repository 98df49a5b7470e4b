#pragma once

#include <array>

#include "kernels/reduce.hpp"

namespace tegula {

/// A run of partial results, side by side.
struct Partials {
  std::array<std::byte*, most_planes> planes{};
  Index count = 0;  ///< How many elements each of them stands for.

  /// The same run without its first `lanes`. It must have all planes.
  Partials from(Index lanes) const {
    const Index bytes = lanes * Index{sizeof(Word)};
    return {{planes[0] + bytes, planes[1] + bytes, planes[2] + bytes}, count};
  }
};

/// Merges `lanes` pairs. `out` may be `left`. It does not set `out.count`.
using Merger = void (*)(const Partials& out, const Partials& left, const Partials& right,
                        Index lanes);

Merger merger_for(Reducer reducer, DType dtype);

}  // namespace tegula
