#include <limits>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/checks.hpp"
#include "ops/gradient.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/slice.hpp"

namespace tegula {
namespace {

/// The share of the largest singular value up to which the others count as zero.
double tolerance_for(std::string_view op, const Tensor& x, CutoffOptions options) {
  require_matrices(op, x);
  if (options.rtol && !(*options.rtol >= 0)) {
    refuse("{}: rtol must be at least 0, not {}", op, *options.rtol);
  }
  const double epsilon = linalg_type(x.dtype()) == DType::float32
                             ? std::numeric_limits<float>::epsilon()
                             : std::numeric_limits<double>::epsilon();
  return options.rtol.value_or(epsilon * static_cast<double>(std::max(x.shape(-2), x.shape(-1))));
}

Tensor are_negligible(const Tensor& values, double tolerance) {
  return values <= slice_along(values, -1, {.stop = 1}) * tolerance;
}

Tile tile_checked(TaskBuilder& tasks, Index tile) {
  const Tile values = tasks.input(0, tile);
  return tasks.run(RequireFinite{tasks.step().dtype}, {values}, values.bytes(), {.reuse = 0});
}

const Op check_op{"matrix_rank", OpKind::compute, tile_checked};
const Gradient rank_rule = constant_function("matrix_rank");

}  // namespace

Tensor matrix_rank(Tensor x, CutoffOptions options) {
  const Call call("matrix_rank", x, options.rtol);
  const double tolerance = tolerance_for("matrix_rank", x, options);
  Tensor values = svdvals(std::move(x));
  Step checked{&check_op, values.dtype(), grid_of(values)};
  values = make_node(std::move(checked), std::move(values));
  return call.returns(count_nonzero(~are_negligible(values, tolerance), {.axis = -1}));
}

Tensor pinv(Tensor x, CutoffOptions options) {
  const Call call("pinv", x, options.rtol);
  const double tolerance = tolerance_for("pinv", x, options);
  SvdResult parts = svd(std::move(x), {.full_matrices = false});
  Tensor scales = where(are_negligible(parts.s, tolerance), 0, reciprocal(parts.s));
  Tensor right = std::move(parts.vh) * expand_dims(std::move(scales), {-1});
  return call.returns(
      matmul(matrix_transpose(std::move(right)), matrix_transpose(std::move(parts.u))));
}

// Halko, Martinsson and Tropp's subspace iteration.
SvdResult svd_lowrank(Tensor x, Index k, LowRankOptions options) {
  // The call records a seed, and an automatic one is far from those that people choose.
  const std::uint64_t seed = options.seed ? *options.seed : ~next_seed() >> 1U;
  const Call call("svd_lowrank", x, k, static_cast<Index>(seed), options.oversamples,
                  options.iterations);
  x = as_real_matrices("svd_lowrank", std::move(x));
  const Index most = std::min(x.shape(-2), x.shape(-1));
  if (k < 0 || k > most) {
    refuse("svd_lowrank: shape {} has {} singular values, so k cannot be {}", to_string(x.shape()),
           most, k);
  }
  if (options.oversamples < 0 || options.iterations < 0) {
    refuse("svd_lowrank: oversamples and iterations must be at least 0, not {} and {}",
           options.oversamples, options.iterations);
  }
  const Index samples = k + std::min(options.oversamples, most - k);
  const Tensor xt = matrix_transpose(x);
  Tensor basis = qr(matmul(x, normal({x.shape(-1), samples}, {seed, x.dtype()}))).q;
  for (Index i = 0; i < options.iterations; ++i) {
    basis = qr(matmul(xt, std::move(basis))).q;
    basis = qr(matmul(x, std::move(basis))).q;
  }
  SvdResult top = svd(matmul(matrix_transpose(basis), std::move(x)), {.full_matrices = false});
  const Slice first{.stop = k};
  top = {matmul(std::move(basis), slice_along(std::move(top.u), -1, first)),
         slice_along(std::move(top.s), -1, first), slice_along(std::move(top.vh), -2, first)};
  call.returns_each(top.u, top.s, top.vh);
  return top;
}

}  // namespace tegula
