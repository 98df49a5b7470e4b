#pragma once

#include <string_view>

#include <tegula/tensor.hpp>

#include "base/grid.hpp"

// The primitive behind `take`, and its adjoint. Both are only for use within another call.

namespace tegula {

/// Picks `length` elements along `axis`. `indices` are a vector, or have the result's shape.
Tensor gather(std::string_view op, Tensor x, Tensor indices, std::size_t axis, Index length);

/// Zeros, to which each of the floating `values` is added at its index along `axis`. They are added
/// in their order, whatever the cuts. `indices` are a vector, or have the shape of `values`.
Tensor scatter_add(Tensor values, Tensor indices, std::size_t axis, const Grid& grid);

/// The grid for `length` elements along `axis`, which shares the other cuts of `source`.
Grid gathered_grid(const Grid& source, std::size_t axis, Index length);

/// `indices` as int64, cut to go with the tiles of `gathered`.
Tensor cut_indices(std::string_view op, Tensor indices, const Grid& gathered, std::size_t axis);

}  // namespace tegula
