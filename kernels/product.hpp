#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Products of tiles, in float32, float64 or int64.

namespace tegula {

/// What follows once a tile's product is whole, while it is still in the cache.
struct ProductFinish {
  /// If not 0, the tile is square with this side, and its upper triangle is copied to the lower.
  Index mirror = 0;
  /// A packed `Map`, or nothing. It reads the product, and then the task's last inputs.
  WordSpan epilogue{};

  auto fields() { return std::tie(mirror, epilogue); }
};

/// C = A·B for inputs A and B, or C + A·B with C as a third input, whose buffer it may reuse.
struct Gemm {
  static constexpr std::string_view kernel = "gemm";
  DType dtype;
  Index m;
  Index n;
  Index k;
  bool transpose_a;
  bool transpose_b;
  bool accumulate;
  /// A·B is symmetric: compute its upper triangle alone.
  bool upper_only;
  /// For a stack of matrices: the length of each leading axis, and how many matrices a step along
  /// it moves in A and in B.
  WordSpan stack{};
  ProductFinish finish{};

  auto fields() {
    return std::tie(dtype, m, n, k, transpose_a, transpose_b, accumulate, upper_only, stack,
                    finish);
  }
};

/// Adds two partial products. It may reuse the buffer of the first.
struct AddProducts {
  static constexpr std::string_view kernel = "add_products";
  DType dtype;
  ProductFinish finish{};

  auto fields() { return std::tie(dtype, finish); }
};

/// The transpose of a tile of `rows` × `columns`.
struct TransposeProduct {
  static constexpr std::string_view kernel = "transpose_product";
  Index element_size;
  Index rows;
  Index columns;

  auto fields() { return std::tie(element_size, rows, columns); }
};

}  // namespace tegula
