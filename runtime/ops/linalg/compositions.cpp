#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/layout.hpp"
#include "ops/linalg/matrices.hpp"

namespace tegula {

Tensor trace(Tensor x, TraceOptions options) {
  const Call call("trace", x, options.offset, options.dtype);
  require_matrices("trace", x);
  return call.returns(
      sum(diagonal(std::move(x), {options.offset}), {.axis = -1, .dtype = options.dtype}));
}

Tensor matrix_power(Tensor x, Index n) {
  const Call call("matrix_power", x, n);
  require_square("matrix_power", x);
  if (n == 0) return call.returns(broadcast_to(eye(x.shape(-1), {.dtype = x.dtype()}), x.shape()));
  if (n < 0) x = inv(std::move(x));
  Tensor product;
  const auto bits = static_cast<std::uint64_t>(n);
  for (std::uint64_t left = n < 0 ? 0 - bits : bits; left > 0; left /= 2) {
    if (left % 2 == 1) product = product.has_value() ? matmul(std::move(product), x) : x;
    if (left > 1) x = matmul(x, x);
  }
  return call.returns(std::move(product));
}

Tensor cross(Tensor x1, Tensor x2, CrossOptions options) {
  const Call call("cross", x1, x2, options.axis);
  require_elements("cross", x1, 1);
  require_elements("cross", x2, 1);
  // As in NumPy, each operand counts its own axes.
  for (const Tensor* x : {&x1, &x2}) {
    if (x->shape()[resolve_axis("cross", options.axis, x->shape().size())] == 3) continue;
    refuse("cross: shapes {} and {} must both have length 3 along axis {}", to_string(x1.shape()),
           to_string(x2.shape()), options.axis);
  }
  x1 = moveaxis(std::move(x1), {options.axis}, {-1});
  x2 = moveaxis(std::move(x2), {options.axis}, {-1});
  broadcast_shapes("cross", x1.shape(), x2.shape());
  const auto next = [](Tensor x) { return roll(std::move(x), {-1}, {.axis = -1}); };
  return call.returns(moveaxis(next(x1 * next(x2) - next(x1) * x2), {-1}, {options.axis}));
}

}  // namespace tegula
