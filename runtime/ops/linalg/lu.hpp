#pragma once

#include <tegula/tensor.hpp>

#include "graph/op.hpp"

// LU factorisation of one matrix in tiles.

namespace tegula {

/// The attributes of an op whose rule is `tile_lu`. Operand 0 is the matrix, in square tiles.
struct LuSettings {
  /// The parts are the determinant, its sign and its logarithm. Otherwise they are both factors in
  /// one matrix and the permutation, which starts as operand 1.
  bool for_determinant;
  /// How many tiles meet in a first round of the tournament.
  Index tiles_per_heat;

  auto fields() { return std::tie(for_determinant, tiles_per_heat); }
};

Tile tile_lu(TaskBuilder& tasks, Index tile);

/// L below the diagonal and U on and above it, and then the permutation. Errors name `op`.
std::vector<Tensor> factor_tiles(const Op& op, Tensor a);

}  // namespace tegula
