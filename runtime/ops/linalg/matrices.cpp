#include "ops/linalg/matrices.hpp"

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "ops/layout.hpp"

namespace tegula {

void require_matrices(std::string_view op, const Tensor& x) { require_elements(op, x, 2); }

void require_square(std::string_view op, const Tensor& x) {
  require_matrices(op, x);
  if (x.shape(-2) != x.shape(-1)) {
    refuse("{}: shape {} is not square: {} != {}", op, to_string(x.shape()), x.shape(-2),
           x.shape(-1));
  }
}

DType linalg_type(DType dtype) {
  return is_floating(dtype) && dtype != DType::float64 ? DType::float32 : DType::float64;
}

Tensor as_real_matrices(std::string_view op, Tensor x) {
  require_matrices(op, x);
  const DType dtype = linalg_type(x.dtype());
  return astype(std::move(x), dtype);
}

Index square_side(Index length, Index aim) { return tile_option().value_or(even_cut(length, aim)); }

Index factoring_side(Index length) {
  if (default_device() == DeviceKind::cuda) return square_side(length, tile_sizes().side);
  return square_side(length, length <= 3072 ? 256 : length <= 131072 ? 512 : 1024);
}

Tensor with_square_tiles(Tensor x, Index side) {
  const Grid grid(x.shape(), {side, side});
  return retile(std::move(x), grid.tile());
}

}  // namespace tegula
