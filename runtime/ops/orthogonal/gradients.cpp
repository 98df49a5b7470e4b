#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/orthogonal.hpp>
#include <tegula/products.hpp>

#include "ops/gradient.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/slice.hpp"

// Where vectors are not unique, these rules assume a result that does not depend on the choice.

namespace tegula {
namespace {

Tensor transposed(Tensor x) { return matrix_transpose(std::move(x)); }
Tensor as_row(Tensor values) { return expand_dims(std::move(values), {-2}); }
Tensor as_column(Tensor values) { return expand_dims(std::move(values), {-1}); }

/// aᵀ·b and a·bᵀ.
Tensor inner_product(Tensor a, Tensor b) { return matmul(transposed(std::move(a)), std::move(b)); }
Tensor outer_product(Tensor a, Tensor b) { return matmul(std::move(a), transposed(std::move(b))); }

Tensor columns_in(Tensor x, const Slice& range) { return slice_along(std::move(x), -1, range); }

/// `x / divisor`, but 0 where the divisor is.
Tensor divided(Tensor x, const Tensor& divisor) {
  return where(divisor == 0, 0, std::move(x) / where(divisor == 0, 1, divisor));
}

/// Orthonormal columns and their gradient.
struct Basis {
  Tensor value;
  Tensor gradient;
};

/// The first `count` columns. The others only follow these, so as to stay orthogonal to them.
Basis leading(Basis all, Index count) {
  if (all.value.shape(-1) == count) return all;
  Tensor value = columns_in(all.value, {0, count});
  Tensor turn = inner_product(columns_in(all.gradient, {count}), value);
  return {std::move(value), columns_in(all.gradient, {0, count}) -
                                matmul(columns_in(all.value, {count}), std::move(turn))};
}

/// For a square `r`.
Tensor through_qr(const Basis& q, const Tensor& r, Tensor r_gradient) {
  const Tensor m = outer_product(r, std::move(r_gradient)) - inner_product(q.gradient, q.value);
  Tensor product = q.gradient + matmul(q.value, tril(m) + transposed(tril(m, {-1})));
  return transposed(solve_triangular(r, transposed(std::move(product)), {.upper = true}));
}

void qr_backward(Backward& step) {
  const Index n = step.shape(0).back();
  const Index k = std::min(step.shape(0).end()[-2], n);
  const auto first_rows = [k](Tensor x) {
    return transposed(columns_in(transposed(std::move(x)), {0, k}));
  };
  const std::size_t last = step.result_count() - 1;
  const Tensor r = first_rows(step.result(last));
  const Tensor r_gradient = first_rows(step.gradient(last));
  Basis q;
  if (last == 0) {
    // The rows of that R may have other signs.
    const QrResult again = qr(step.tensor(0));
    const Tensor is_flipped = expand_dims(signbit(diagonal(again.r)) != signbit(diagonal(r)), {-2});
    q.value = where(is_flipped, -again.q, again.q);
    q.gradient = zeros_like(q.value);
  } else {
    q = leading({step.result(0), step.gradient(0)}, k);
  }
  if (k == n) return step.give(0, through_qr(q, r, r_gradient));
  // The columns past the square are just multiplied by Qᵀ.
  const Tensor rest_gradient = columns_in(r_gradient, {k});
  q.gradient += outer_product(columns_in(step.tensor(0), {k}), rest_gradient);
  step.give(0, concat(tensors(through_qr(q, columns_in(r, {0, k}), columns_in(r_gradient, {0, k})),
                              matmul(q.value, rest_gradient)),
                      {-1}));
}

/// Holds wherever the rank does not change.
void lstsq_backward(Backward& step) {
  const bool is_vector = step.shape(1).size() == 1;
  const auto as_matrix = [is_vector](Tensor x) {
    return is_vector ? as_column(std::move(x)) : std::move(x);
  };
  const LstsqOptions options{step.plain<std::optional<double>>(2)};
  const Tensor a = step.tensor(0);
  const Tensor gradient = as_matrix(step.gradient());
  const Tensor b_gradient = lstsq(transposed(a), gradient, options);
  if (step.wants(1)) {
    step.give(1, is_vector ? squeeze(b_gradient, {.axis = -1}) : b_gradient);
  }
  if (!step.wants(0)) return;
  const Tensor x = as_matrix(step.result());
  Tensor residual = as_matrix(step.tensor(1)) - matmul(a, x);
  Tensor in_null_space = gradient - inner_product(a, b_gradient);
  step.give(0, outer_product(std::move(residual), lstsq(a, b_gradient, options)) +
                   outer_product(lstsq(transposed(a), x, options), std::move(in_null_space)) -
                   outer_product(b_gradient, x));
}

/// An element of the triangle that was read stands for its mirror image too.
void give_triangle(Backward& step, const Tensor& whole) {
  const auto uplo = step.plain<std::string>(1);
  Tensor lower = tril(whole) + tril(transposed(whole), {-1});
  step.give(0, uplo == "U" || uplo == "u" ? transposed(std::move(lower)) : std::move(lower));
}

void eigh_backward(Backward& step) {
  const Tensor values = step.result(0);
  const Tensor vectors = step.result(1);
  Tensor left = vectors * as_row(step.gradient(0));
  if (step.has_gradient(1)) {
    left += matmul(vectors, divided(inner_product(vectors, step.gradient(1)),
                                    as_row(values) - as_column(values)));
  }
  give_triangle(step, outer_product(std::move(left), vectors));
}

void eigvalsh_backward(Backward& step) {
  const Tensor vectors = eigh(step.tensor(0), {step.plain<std::string>(1)}).eigenvectors;
  give_triangle(step, outer_product(vectors * as_row(step.gradient()), vectors));
}

/// What the gradient of the left vectors adds to that of U·S·Vᵀ, less the factor Vᵀ.
Tensor through_singular_vectors(const Basis& u, const Tensor& s) {
  const Tensor turn = inner_product(u.value, u.gradient);
  // s_j / (s_j² − s_i²), without squares that could overflow.
  Tensor within = divided(turn - transposed(turn), as_row(s) - as_column(s)) *
                  divided(as_row(s), as_row(s) + as_column(s));
  Tensor sum = matmul(u.value, std::move(within));
  if (u.value.shape(-2) == u.value.shape(-1)) return sum;
  return std::move(sum) + divided(u.gradient - matmul(u.value, turn), as_row(s));
}

void svd_backward(Backward& step) {
  const Tensor s = step.result(1);
  const Basis u = leading({step.result(0), step.gradient(0)}, s.shape(-1));
  const Basis v = leading({transposed(step.result(2)), transposed(step.gradient(2))}, s.shape(-1));
  Tensor left = u.value * as_row(step.gradient(1));
  if (step.has_gradient(0)) left += through_singular_vectors(u, s);
  Tensor sum = outer_product(std::move(left), v.value);
  if (step.has_gradient(2)) sum += outer_product(u.value, through_singular_vectors(v, s));
  step.give(0, std::move(sum));
}

void svdvals_backward(Backward& step) {
  SvdResult factors = svd(step.tensor(0), {.full_matrices = false});
  step.give(0, matmul(std::move(factors.u) * as_row(step.gradient()), std::move(factors.vh)));
}

const Gradient qr_rule{"qr", {{0, the_result}}, qr_backward};
const Gradient lstsq_rule{"lstsq", {{0, 1, the_result}, {0}}, lstsq_backward};
const Gradient eigh_rule{"eigh", {{the_result}}, eigh_backward};
const Gradient eigvalsh_rule{"eigvalsh", {{0}}, eigvalsh_backward};
const Gradient svd_rule{"svd", {{the_result}}, svd_backward};
const Gradient svdvals_rule{"svdvals", {{0}}, svdvals_backward};

}  // namespace
}  // namespace tegula
