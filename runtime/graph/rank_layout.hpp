#pragma once

#include <tegula/shape.hpp>

namespace tegula {

/// How a value's tiles are dealt out. A tiling rule may order its tasks by it, but no cut and no
/// bit may depend on it.
struct RankLayout {
  /// An aligned block of so many rows and columns of tiles gives every rank about one. All axes
  /// but the last count as rows.
  Index rows = 1;
  Index columns = 1;
  /// The least of the ranks' budgets.
  Index budget = 0;
};

}  // namespace tegula
