#pragma once

#include "kernels/cpu/blas.hpp"
#include "kernels/orthogonal.hpp"

namespace tegula {

/// The output of `DivideBand`: the singular vectors of an upper bidiagonal matrix as LAPACK's
/// `dlasda` leaves them, a product of small matrices at the leaves and of one Cauchy-like matrix
/// for each merge. Every array has columns of `stride`, and the indices in LAPACK's count from 1.
struct MergeTree {
  MergeTree(const Band& band, TileBytes tile);

  struct Summary {
    int is_finite;
    int levels;
  };

  Index stride;
  double* leaf_u;
  double* leaf_vt;
  // One column for each level, or two.
  double* gaps_below;  ///< From each root to the pole below it.
  double* gaps_above;  ///< To the pole above it; then the norms of the right vectors.
  double* weights;
  double* roots_and_poles;
  double* rotations;
  int* rotated_rows;
  int* permutation;
  // One element for each merge.
  double* cosines;
  double* sines;
  int* undeflated;
  int* rotation_counts;
  // One element for each node, from the root down.
  int* centres;
  int* left_sizes;
  int* right_sizes;
  /// The columns of the product, from 0, in the order of their values.
  int* order;
  Summary* summary;
};

}  // namespace tegula
