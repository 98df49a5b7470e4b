#pragma once

#include "kernels/cpu/blas.hpp"

// BLIS takes a matrix in one piece. Called for each slab, it packs the other factor again each time
// or takes its slower path for small matrices. This product packs one factor once for all slabs.

namespace tegula {

/// A row-major matrix in tiles of whole rows, all but the last of one height.
template <class T>
struct Slabs {
  std::span<const TileBytes> tiles;
  Index height;
  Index width;

  Index slab_height() const { return tiles[0].size / (width * Index{sizeof(T)}); }
  /// The caller keeps `slab_height()` at hand, to spare a division.
  const T* row(Index number, Index rows_per_slab) const {
    const TileBytes& slab = tiles[static_cast<std::size_t>(number / rows_per_slab)];
    return reinterpret_cast<const T*>(slab.data) + number % rows_per_slab * width;
  }
};

/// Some rows of the left factor, and the same rows of the result.
template <class T>
struct RowsOfProduct {
  blas::View<T> a;
  blas::View<T> c;
  /// Whether the product is added to what `c` holds. All parts of a product agree.
  bool adds = false;
};

/// c = a·b, or a·bᵀ, for each of `parts`. No axis is empty, and each view has a stride of 1.
void slab_gemm(std::span<const RowsOfProduct<float>> parts, const Slabs<float>& b, bool transposed);
void slab_gemm(std::span<const RowsOfProduct<double>> parts, const Slabs<double>& b,
               bool transposed);

}  // namespace tegula
