#include <cmath>
#include <numeric>

#include <tegula/elementwise.hpp>
#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/layout.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/power_norm.hpp"

namespace tegula {

static Dynamic recorded(const NormOrder& order) {
  return order.number ? Dynamic(*order.number) : Dynamic(order.name);
}

namespace {

std::string text_of(const NormOrder& order) {
  return order.number ? fmt::format("{}", *order.number) : fmt::format("'{}'", order.name);
}

/// Counted from 0.
std::vector<Index> axes_of(std::string_view op, const Tensor& x, const Axes& given) {
  require_elements(op, x);
  if (!given.listed()) {
    std::vector<Index> all(x.shape().size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }
  const auto axes = distinct_axes(op, *given.listed(), x.shape().size());
  return {axes.begin(), axes.end()};
}

/// The largest of sizes for a positive `order`, and otherwise the least. Of none, the largest is 0.
Tensor extreme(std::string_view op, Tensor sizes, const std::vector<Index>& axes, double order) {
  const ReduceOptions along{.axis = axes, .keepdims = true};
  if (std::all_of(axes.begin(), axes.end(), [&](Index axis) { return sizes.shape(axis) > 0; })) {
    return order > 0 ? max(std::move(sizes), along) : min(std::move(sizes), along);
  }
  if (order < 0) refuse("{}: ord={} is the least of some sizes, but there are none", op, order);
  return sum(std::move(sizes), along);
}

/// These two keep `axes`, with length 1.
Tensor norms_of_vectors(std::string_view op, Tensor x, const std::vector<Index>& axes,
                        const NormOrder& order) {
  if (!order.number || std::isnan(*order.number)) {
    refuse("{}: the order of a vector norm is a number, not {}", op, text_of(order));
  }
  const double power = *order.number;
  const DType dtype = linalg_type(x.dtype());
  const ReduceOptions along{.axis = axes, .keepdims = true};
  if (power == 0) return astype(count_nonzero(std::move(x), along), dtype);
  x = astype(std::move(x), dtype);
  if (power == 1) return sum(abs(std::move(x)), along);
  if (std::isinf(power)) return extreme(op, abs(std::move(x)), axes, power);
  return power_norm(std::move(x), axes, power);
}

Tensor norms_of_matrices(std::string_view op, Tensor x, const std::vector<Index>& axes,
                         const NormOrder& order) {
  if (order.name == "fro") return norms_of_vectors(op, std::move(x), axes, 2);
  const double number = order.number.value_or(0);
  if (std::abs(number) == 1 || std::isinf(number)) {
    const std::size_t summed = std::isinf(number) ? 1 : 0;
    return extreme(op, norms_of_vectors(op, std::move(x), {axes[summed]}, 1), {axes[1 - summed]},
                   number);
  }
  if (std::abs(number) == 2 || order.name == "nuc") {
    Shape shape = x.shape();
    shape[axes[0]] = shape[axes[1]] = 1;
    Tensor values = svdvals(moveaxis(std::move(x), axes, {-2, -1}));
    const Index last = values.ndim() - 1;
    return reshape(order.number ? extreme(op, std::move(values), {last}, number)
                                : sum(std::move(values), {.axis = last}),
                   shape);
  }
  refuse("{}: the order of a matrix norm is 'fro', 'nuc', ±1, ±2 or ±inf, not {}", op,
         text_of(order));
}

Tensor finish(Tensor norms, const std::vector<Index>& axes, bool keepdims) {
  return keepdims ? std::move(norms) : squeeze(std::move(norms), {axes});
}

}  // namespace

Tensor vector_norm(Tensor x, const VectorNormOptions& options) {
  constexpr std::string_view op = "vector_norm";
  const Call call(op, x, options.axis.listed(), options.keepdims, options.ord);
  const std::vector<Index> axes = axes_of(op, x, options.axis);
  return call.returns(
      finish(norms_of_vectors(op, std::move(x), axes, options.ord), axes, options.keepdims));
}

Tensor matrix_norm(Tensor x, const MatrixNormOptions& options) {
  constexpr std::string_view op = "matrix_norm";
  const Call call(op, x, options.keepdims, options.ord);
  require_matrices(op, x);
  const std::vector<Index> axes{x.ndim() - 2, x.ndim() - 1};
  return call.returns(
      finish(norms_of_matrices(op, std::move(x), axes, options.ord), axes, options.keepdims));
}

Tensor norm(Tensor x, const NormOptions& options) {
  constexpr std::string_view op = "norm";
  const Call call(op, x, options.ord, options.axis.listed(), options.keepdims);
  const std::vector<Index> axes = axes_of(op, x, options.axis);
  if (!options.ord || axes.size() == 1) {
    x = norms_of_vectors(op, std::move(x), axes, options.ord.value_or(2));
  } else if (axes.size() == 2) {
    x = norms_of_matrices(op, std::move(x), axes, *options.ord);
  } else {
    refuse("norm: with an order it takes one or two axes, not {} of shape {}; see vector_norm",
           axes.size(), to_string(x.shape()));
  }
  return call.returns(finish(std::move(x), axes, options.keepdims));
}

}  // namespace tegula
