#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "kernels/lu.hpp"
#include "ops/layout.hpp"
#include "ops/linalg/factoring.hpp"
#include "ops/linalg/lu.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/linalg/triangular.hpp"

namespace tegula {
namespace {

const Op solve_op{"solve", OpKind::compute, tile_lu};
const Op inv_op{"inv", OpKind::compute, tile_lu};
const Op solve_batch_op{"batched solve", OpKind::compute, tile_batch};
const Op inv_batch_op{"batched inv", OpKind::compute, tile_batch};
const Op triangular_batch_op{"batched solve_triangular", OpKind::compute, tile_batch};

/// A way to solve systems, given operands that fit and have one type.
struct Solver {
  std::string_view name;
  std::function<Tensor(Tensor a, Tensor b)> one;
  std::function<Tensor(Tensor a, Tensor b)> batch;
};

/// One matrix is factored once for a whole stack of right-hand sides, which stand side by side.
Tensor solve_side_by_side(const Solver& solver, Tensor a, Tensor b) {
  b = moveaxis(std::move(b), {-2}, {0});
  const Shape shape = b.shape();
  Tensor x = solver.one(std::move(a), reshape(std::move(b), {shape[0], -1}));
  return moveaxis(reshape(std::move(x), shape), {0}, {-2});
}

Tensor solve_for_matrices(const Solver& solver, Tensor a, Tensor b) {
  const bool is_small = has_small_matrices(a) && b.shape(-2) * b.shape(-1) <= usual_tile_elements;
  if (a.shape(-1) == 0 || (a.ndim() > 2 && is_small))
    return solver.batch(std::move(a), std::move(b));
  if (a.ndim() == 2 && b.ndim() > 2) return solve_side_by_side(solver, std::move(a), std::move(b));
  const auto one = [&solver](std::vector<Tensor> both) {
    return tensors(solver.one(std::move(both[0]), std::move(both[1])));
  };
  return std::move(run_one_by_one(solver.name, tensors(std::move(a), std::move(b)), one)[0]);
}

void require_system(std::string_view op, const Tensor& a, const Tensor& b) {
  require_square(op, a);
  require_elements(op, b, 1);
  const auto require = [&](bool fits, Index left, Index right) {
    if (fits) return;
    refuse("{}: shapes {} and {} do not fit: {} != {}", op, to_string(a.shape()),
           to_string(b.shape()), left, right);
  };
  const Index rows = b.shape(b.ndim() == 1 ? -1 : -2);
  require(rows == a.shape(-1), a.shape(-1), rows);
  for (Index axis = -3; axis >= -std::min(a.ndim(), b.ndim()); --axis) {
    const Index left = a.shape(axis);
    const Index right = b.shape(axis);
    require(left == right || left == 1 || right == 1, left, right);
  }
}

Tensor solve_with(const Solver& solver, Tensor a, Tensor b) {
  require_system(solver.name, a, b);
  const DType dtype = promote(linalg_type(a.dtype()), linalg_type(b.dtype()));
  a = astype(std::move(a), dtype);
  b = astype(std::move(b), dtype);
  if (b.ndim() > 1) return solve_for_matrices(solver, std::move(a), std::move(b));
  Tensor x = solve_for_matrices(solver, std::move(a), expand_dims(std::move(b), {-1}));
  return squeeze(std::move(x), {.axis = -1});
}

Tensor solve_by_lu(const Op& op, const Op& batch_op, Tensor matrix, Tensor sides) {
  const auto one = [&op](Tensor a, Tensor b) {
    std::vector<Tensor> parts = factor_tiles(op, std::move(a));
    b = take(std::move(b), std::move(parts[1]), {0});
    b = substitute_tiles(parts[0], std::move(b), {.unit_diagonal = true});
    return substitute_tiles(std::move(parts[0]), std::move(b), {.upper = true});
  };
  const auto batch = [&batch_op](Tensor a, Tensor b) {
    const Index n = a.shape(-1);
    const MatrixResult x{b.dtype(), {n, b.shape(-1)}};
    const MatrixKernel kernel(WholeLu{x.dtype, WholeLu::Result::solution, n, n},
                              2 * volume(n, n, n / 3 + x.shape[1]), panel_scratch(x.dtype, n, n));
    return std::move(run_as_batch(batch_op, kernel, tensors(std::move(a), std::move(b)), {x})[0]);
  };
  return solve_with({op.name, one, batch}, std::move(matrix), std::move(sides));
}

}  // namespace

Tensor solve_triangular(Tensor x1, Tensor x2, TriangularOptions options) {
  const Call call("solve_triangular", x1, x2, options.upper, options.unit_diagonal);
  const auto one = [options](Tensor a, Tensor b) {
    return substitute_tiles(std::move(a), std::move(b), options);
  };
  const auto batch = [options](Tensor a, Tensor b) {
    const Index n = a.shape(-1);
    const MatrixResult x{b.dtype(), {n, b.shape(-1)}};
    const MatrixKernel kernel(
        SolveTriangle{x.dtype, n, x.shape[1], n, options.upper, options.unit_diagonal},
        volume(n, n, x.shape[1]));
    return std::move(
        run_as_batch(triangular_batch_op, kernel, tensors(std::move(b), std::move(a)), {x})[0]);
  };
  return call.returns(solve_with({"solve_triangular", one, batch}, std::move(x1), std::move(x2)));
}

Tensor solve(Tensor x1, Tensor x2) {
  const Call call("solve", x1, x2);
  return call.returns(solve_by_lu(solve_op, solve_batch_op, std::move(x1), std::move(x2)));
}

Tensor inv(Tensor x) {
  const Call call("inv", x);
  require_square("inv", x);
  Tensor identity = eye(x.shape(-1), {.dtype = linalg_type(x.dtype())});
  return call.returns(solve_by_lu(inv_op, inv_batch_op, std::move(x), std::move(identity)));
}

}  // namespace tegula
