#include <tegula/linalg.hpp>

#include "ops/function_table.hpp"
#include "ops/linalg/stacks.hpp"

namespace tegula {

static NormOrder convert(const Dynamic& value, ArgumentName name, As<NormOrder> /*type*/) {
  if (const auto* text = value.as<std::string>()) return *text;
  return from_dynamic<double>(value, name);
}

namespace {

void list_factorisations(FunctionList& list) {
  list.add("cholesky(x, upper=False)", "The triangular factor of a positive definite matrix.",
           {"cholesky(x @ x.T + eye(5))", "cholesky(y.T @ y + eye(7), upper=True)",
            "cholesky(t @ matrix_transpose(t) + eye(4))"},
           [](Tensor x, bool upper) { return cholesky(std::move(x), {upper}); });
  list.add("lu(x)", "`perm, l, u` with `x[perm] == l @ u`, by tournament pivoting.",
           {"lu(x[:, :5] + 4 * flip(eye(5), axis=0))", "lu(x + 4 * eye(5, 7))",
            "lu(y.T + 4 * eye(7, 5, k=-2))", "lu(t + 4 * eye(4, 5))"},
           [](Tensor x) {
             LuResult factors = lu(std::move(x));
             return tensors(std::move(factors.perm), std::move(factors.l), std::move(factors.u));
           });
  list.add("solve(x1, x2)", "The `y` with `x1 @ y == x2`, for a vector or a matrix `x2`.",
           {"solve(x[:, :5] + 3 * eye(5), y)", "solve(x.T @ y + 3 * eye(7), v)",
            "solve(t[:, :, :4] + 3 * eye(4), t)", "solve(x[:4, :4] + 3 * eye(4), t)",
            "solve(t[:, :, :4] + 3 * eye(4), v[:4])"},
           [](Tensor a, Tensor b) { return solve(std::move(a), std::move(b)); });
  list.add("solve_triangular(x1, x2, upper=False, unit_diagonal=False)",
           "As `solve`, with one triangle of `x1`.",
           {"solve_triangular(x[:, :5] + eye(5), y)",
            "solve_triangular(x[:, :5], v[:5], upper=True, unit_diagonal=True)",
            "solve_triangular(t[:, :, :4] + eye(4), x[:4], upper=True)"},
           [](Tensor a, Tensor b, bool upper, bool unit_diagonal) {
             return solve_triangular(std::move(a), std::move(b), {upper, unit_diagonal});
           });
  list.add("inv(x)", "The inverse of a matrix.",
           {"inv(x[:, :5] + 3 * eye(5))", "inv(t[:, :, :4] + 3 * eye(4))"},
           [](Tensor x) { return inv(std::move(x)); });
  list.add("det(x)", "The determinant.", {"det(x[:, :5])", "det(t[:, :, :4])"},
           [](Tensor x) { return det(std::move(x)); });
  list.add("slogdet(x)", "The determinant's sign, and the logarithm of its absolute value.",
           {"slogdet(x[:, :5] - 4 * eye(5))", "slogdet(t[:, :, :4] + 3 * eye(4))"}, [](Tensor x) {
             SlogdetResult both = slogdet(std::move(x));
             return tensors(std::move(both.sign), std::move(both.logabsdet));
           });
}

void list_norms(FunctionList& list) {
  list.add("vector_norm(x, axis=None, keepdims=False, ord=2)",
           "The norm of all elements, or along some axes.",
           {"vector_norm(x)", "vector_norm(x - y, axis=0, ord=3)", "vector_norm(v, ord=1)",
            "vector_norm(t, axis=(0, 2), keepdims=True, ord=-0.5)", "vector_norm(x, ord=inf)",
            "vector_norm(k, ord=0)"},
           [](Tensor x, Axes axis, bool keepdims, double ord) {
             return vector_norm(std::move(x), {std::move(axis), keepdims, ord});
           });
  list.add("matrix_norm(x, keepdims=False, ord=\"fro\")",
           "The norm of each matrix; `ord` may also be \"nuc\", ±1, ±2 or ±inf.",
           {"matrix_norm(t)", "matrix_norm(x, ord=2)", R"(matrix_norm(t, ord="nuc"))",
            "matrix_norm(x - y, ord=1)", "matrix_norm(t, keepdims=True, ord=-inf)"},
           [](Tensor x, bool keepdims, NormOrder ord) {
             return matrix_norm(std::move(x), {keepdims, std::move(ord)});
           });
  list.add("norm(x, ord=None, axis=None, keepdims=False)",
           "A vector norm along one axis, or a matrix norm along two, as NumPy's.",
           {"norm(t)", "norm(x, axis=1)", "norm(t, ord=inf, axis=(2, 0))"},
           [](Tensor x, std::optional<NormOrder> ord, Axes axis, bool keepdims) {
             return norm(std::move(x), {std::move(ord), std::move(axis), keepdims});
           });
}

void list_compositions(FunctionList& list) {
  list.add("trace(x, offset=0, dtype=None)", "The sum of a diagonal.",
           {"trace(x)", "trace(y, offset=-1)", "trace(k, offset=3)"},
           [](Tensor x, Index offset, std::optional<DType> dtype) {
             return trace(std::move(x), {offset, dtype});
           });
  list.add("matrix_power(x, n)", "A square matrix raised to a whole power.",
           {"matrix_power(x[:, :5], 3)", "matrix_power(t[:, :, :4] + 3 * eye(4), -2)",
            "matrix_power(k[:, :5], 0)"},
           [](Tensor x, Index n) { return matrix_power(std::move(x), n); });
  list.add(
      "cross(x1, x2, axis=-1)", "Cross products of vectors of length 3.",
      {"cross(x[:, :3], v[:3])", "cross(x[:3], y[:3], axis=0)"},
      [](Tensor a, Tensor b, Index axis) { return cross(std::move(a), std::move(b), {axis}); });
}

void list_low_rank(FunctionList& list) {
  list.add("matrix_rank(x, rtol=None)", "How many singular values exceed `rtol` times the largest.",
           {"matrix_rank(x[:, :2] @ y[:2])", "matrix_rank(t, rtol=0.5)"},
           [](Tensor x, std::optional<double> rtol) { return matrix_rank(std::move(x), {rtol}); });
  list.add("pinv(x, rtol=None)", "The pseudo-inverse, with `rtol` as for `matrix_rank`.",
           {"pinv(x + 2 * eye(5, 7))", "pinv(matrix_transpose(t) + 2 * eye(5, 4))",
            "pinv((x[:, :2] + eye(5, 2)) @ (y[:2] + eye(2, 7)), rtol=1e-9)"},
           [](Tensor x, std::optional<double> rtol) { return pinv(std::move(x), {rtol}); });
  list.add("svd_lowrank(x, k, seed=None, oversamples=10, iterations=4)",
           "`u, s, vh` for the `k` largest singular values, by random sampling.",
           {"svd_lowrank(x, 2, seed=1)[1]", "abs(svd_lowrank(t, 1, seed=2, oversamples=1)[2])"},
           [](Tensor x, Index k, std::optional<Index> seed, Index oversamples, Index iterations) {
             SvdResult top = svd_lowrank(std::move(x), k, {seed, oversamples, iterations});
             return tensors(std::move(top.u), std::move(top.s), std::move(top.vh));
           });
}

void list_functions(FunctionList& list) {
  list_factorisations(list);
  list_norms(list);
  list_compositions(list);
  list_low_rank(list);
}

const Family family{"Linear algebra", list_functions};

}  // namespace
}  // namespace tegula
