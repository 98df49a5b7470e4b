#pragma once

#include <vector>

#include "ops/orthogonal/tile_matrix.hpp"

namespace tegula {

/// The product of a panel's Householder reflectors, Q = I − Y·Vᵀ.
struct BlockReflector {
  /// Some rows of V and Y. The rows that no piece has are zeros.
  struct Piece {
    Range rows;
    TileBlock v;
    TileBlock y;
  };

  std::vector<Piece> pieces;
};

struct FactoredPanel {
  /// Square, and as wide as the panel.
  TileBlock r;
  BlockReflector q;
};

enum class Keep : std::uint8_t { r, q_and_r };

/// QR of the given rows and columns of `a`, which stays as it is. The columns lie within one tile.
/// Q has a piece for each tile in each of `rows`.
FactoredPanel factor_panel(const TileMatrix& a, const std::vector<Range>& rows, Range columns,
                           Keep keep = Keep::q_and_r);

enum class Apply : std::uint8_t { q, q_transposed };

/// Multiplies the columns of `c` from `first_column` on, from the left.
void reflect(const BlockReflector& q, Apply apply, TileMatrix& c, Index first_column = 0);

}  // namespace tegula
