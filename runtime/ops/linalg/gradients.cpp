#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/sorting.hpp>

#include "ops/gradient.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/slice.hpp"

namespace tegula {
namespace {

Tensor transposed(Tensor x) { return matrix_transpose(std::move(x)); }

/// l⁻ᵀ·x for a lower triangular `l`.
Tensor under_transposed(Tensor l, Tensor x) {
  return solve_triangular(transposed(std::move(l)), std::move(x), {.upper = true});
}

/// x·u⁻ᵀ for an upper triangular `u`.
Tensor over_transposed(Tensor x, Tensor u) {
  return transposed(solve_triangular(std::move(u), transposed(std::move(x)), {.upper = true}));
}

/// `adjoint` solves with the transposed matrix, and `read_part` keeps what the function reads.
void give_for_system(Backward& step, const std::function<Tensor(Tensor, Tensor)>& adjoint,
                     const std::function<Tensor(Tensor)>& read_part) {
  const bool is_vector = step.shape(1).size() == 1;
  const auto as_matrix = [is_vector](Tensor x) {
    return is_vector ? expand_dims(std::move(x), {-1}) : std::move(x);
  };
  const Tensor sides = adjoint(transposed(step.tensor(0)), as_matrix(step.gradient()));
  if (step.wants(0)) step.give(0, read_part(matmul(-sides, transposed(as_matrix(step.result())))));
  if (step.wants(1)) step.give(1, is_vector ? squeeze(sides, {.axis = -1}) : sides);
}

void solve_gradient(Backward& step) { give_for_system(step, solve, std::identity()); }

void triangular_gradient(Backward& step) {
  const auto upper = step.plain<bool>(2);
  const auto unit = step.plain<bool>(3);
  const Index gap = unit ? 1 : 0;
  give_for_system(
      step,
      [=](Tensor a, Tensor b) {
        return solve_triangular(std::move(a), std::move(b), {!upper, unit});
      },
      [=](Tensor x) { return upper ? triu(std::move(x), {gap}) : tril(std::move(x), {-gap}); });
}

void inv_gradient(Backward& step) {
  const Tensor inverse = transposed(step.result());
  step.give(0, -matmul(matmul(inverse, step.gradient()), inverse));
}

void give_scaled_inverse(Backward& step, Tensor scale) {
  scale = expand_dims(expand_dims(std::move(scale), {-1}), {-1});
  step.give(0, std::move(scale) * transposed(inv(step.tensor(0))));
}

void det_gradient(Backward& step) { give_scaled_inverse(step, step.gradient() * step.result()); }

void slogdet_gradient(Backward& step) {
  if (step.has_gradient(1)) give_scaled_inverse(step, step.gradient(1));
}

/// The matrix is taken to be symmetric, and so is its gradient.
void cholesky_gradient(Backward& step) {
  const auto upper = step.plain<bool>(1);
  const Tensor l = upper ? transposed(step.result()) : step.result();
  Tensor inner = matmul(transposed(l), upper ? transposed(step.gradient()) : step.gradient());
  inner = (tril(inner) + transposed(tril(inner, {-1}))) / 2;
  step.give(0, over_transposed(under_transposed(l, std::move(inner)), transposed(l)));
}

void lu_gradient(Backward& step) {
  const Tensor whole_l = step.result(1);
  const Tensor whole_u = step.result(2);
  const Slice square{.stop = whole_l.shape(-1)};
  const Slice rest{.start = whole_l.shape(-1)};
  const Tensor l = slice_along(whole_l, -2, square);
  const Tensor u = slice_along(whole_u, -1, square);
  Tensor of_l = slice_along(step.gradient(1), -2, square);
  Tensor of_u = slice_along(step.gradient(2), -1, square);
  // Beyond the square, a tall matrix is the rest of L times U, and a wide one L times that of U.
  const bool is_tall = whole_l.shape(-2) > l.shape(-2);
  Tensor of_rest;
  if (is_tall) {
    of_rest = over_transposed(slice_along(step.gradient(1), -2, rest), u);
    of_u -= matmul(transposed(slice_along(whole_l, -2, rest)), of_rest);
  } else if (whole_u.shape(-1) > u.shape(-1)) {
    of_rest = under_transposed(l, slice_along(step.gradient(2), -1, rest));
    of_l -= matmul(of_rest, transposed(slice_along(whole_u, -1, rest)));
  }
  Tensor rows = tril(matmul(transposed(l), std::move(of_l)), {-1}) +
                triu(matmul(std::move(of_u), transposed(u)));
  rows = over_transposed(under_transposed(l, std::move(rows)), u);
  if (of_rest.has_value()) {
    rows = concat(tensors(std::move(rows), std::move(of_rest)), {is_tall ? -2 : -1});
  }
  step.give(0, take_along_axis(std::move(rows), expand_dims(argsort(step.result(0)), {-1}), {-2}));
}

/// The rank is taken to stay as it is.
void pinv_gradient(Backward& step) {
  const Tensor a = step.tensor(0);
  const Tensor p = step.result();
  const Tensor pt = transposed(p);
  const Tensor gt = transposed(step.gradient());
  // In this order no product is larger than the matrix.
  const auto triple = [is_tall = a.shape(-2) > a.shape(-1)](Tensor x, Tensor y, Tensor z) {
    return is_tall ? matmul(std::move(x), matmul(std::move(y), std::move(z)))
                   : matmul(matmul(std::move(x), std::move(y)), std::move(z));
  };
  const Tensor left = triple(gt, p, pt);
  const Tensor right = triple(pt, p, gt);
  step.give(
      0, left - triple(a, p, left) + right - triple(right, p, a) - triple(pt, step.gradient(), pt));
}

const Gradient solve_rule{"solve", {{0, the_result}, {0}}, solve_gradient};
const Gradient triangular_rule{"solve_triangular", {{0, the_result}, {0}}, triangular_gradient};
const Gradient inv_rule{"inv", {{the_result}}, inv_gradient};
const Gradient det_rule{"det", {{0, the_result}}, det_gradient};
const Gradient slogdet_rule{"slogdet", {Needs{0}}, slogdet_gradient};
const Gradient cholesky_rule{"cholesky", {{the_result}}, cholesky_gradient};
const Gradient lu_rule{"lu", {{the_result}}, lu_gradient};
const Gradient pinv_rule{"pinv", {{0, the_result}}, pinv_gradient};

}  // namespace
}  // namespace tegula
