#pragma once

#include <vector>

#include "kernels/orthogonal.hpp"
#include "ops/orthogonal/reflector.hpp"

namespace tegula {

/// The orthogonal factor on one side of a reduction: the panels' reflectors, then the sweeps'.
struct Transformation {
  std::vector<BlockReflector> panels;
  std::vector<std::pair<Sweeps, Tile>> sweeps;

  /// Multiplies a matrix of one row of tiles from the left, and uses the reflectors up.
  void apply_to(TileMatrix& strips, Apply apply);
};

/// A = left·B·rightᵀ, where B is tridiagonal and the two sides are one, or B is lower bidiagonal.
struct Reduction {
  /// B, in the tile of a `Band`.
  Tile diagonals;
  Transformation left;
  Transformation right;
};

/// Reduces the first operand in two stages: in tiles to a band, and that in one tile. Its tiles
/// must be square, with a multiple of the band's width as their side.
Reduction reduce_to_diagonals(const Workshop& shop, const Band& band, bool keep_reflectors);

}  // namespace tegula
