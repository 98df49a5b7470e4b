#include "kernels/cpu/triangular.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "kernels/copies.hpp"

namespace tegula {
namespace {

using namespace blas;

/// Up to this side, plain loops are quicker than a call of BLIS.
constexpr Index loop_side = 8;

template <class T>
void substitute_by_loops(Triangle triangle, Diagonal diagonal, View<T> t, View<T> b) {
  const auto row_at = [&](Index step) {
    return triangle == Triangle::lower ? step : t.rows - 1 - step;
  };
  for (Index step = 0; step < t.rows; ++step) {
    const Index row = row_at(step);
    for (Index earlier = 0; earlier < step; ++earlier) {
      const Index known = row_at(earlier);
      const T factor = t(row, known);
      for (Index j = 0; j < b.columns; ++j) b(row, j) -= factor * b(known, j);
    }
    if (diagonal == Diagonal::unit) continue;
    const T pivot = t(row, row);
    for (Index j = 0; j < b.columns; ++j) b(row, j) /= pivot;
  }
}

template <class T>
void cholesky_by_loops(View<T> a, Index first_pivot) {
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j <= i; ++j) {
      T rest = a(i, j);
      for (Index k = 0; k < j; ++k) rest -= a(i, k) * a(j, k);
      if (j == i && !(rest > 0)) {
        fail("the matrix is not positive definite: pivot {} is {}", first_pivot + i, rest);
      }
      a(i, j) = j == i ? std::sqrt(rest) : rest / a(j, j);
    }
  }
}

template <class T>
void cholesky(View<T> a, Index first_pivot) {
  if (a.rows <= 3 * loop_side) return cholesky_by_loops(a, first_pivot);
  const Index half = a.rows / 2 / loop_side * loop_side;
  const Index rest = a.rows - half;
  const View<T> corner = a.block(0, 0, half, half);
  const View<T> below = a.block(half, 0, rest, half);
  const View<T> trailing = a.block(half, half, rest, rest);
  cholesky(corner, first_pivot);
  substitute(Triangle::lower, Diagonal::stored, corner, below.transposed());
  syrk(Triangle::lower, -1, below, 1, trailing);
  cholesky(trailing, first_pivot + half);
}

void run_cholesky(const FactorCholesky& tile, const KernelCall& call) {
  resume_output(call);
  with_real_type(tile.dtype, [&](auto zero) {
    const auto a = view_of<decltype(zero)>(call.outputs[0], tile.side, tile.side);
    cholesky(a, tile.first_pivot);
    for (Index i = 1; i < tile.side; ++i) fill(a.block(i - 1, i, 1, tile.side - i), 0);
  });
}

void run_solve(const SolveTriangle& solve, const KernelCall& call) {
  resume_output(call);
  with_real_type(solve.dtype, [&](auto zero) {
    using T = decltype(zero);
    View<T> b = view_of<T>(call.outputs[0], solve.rows, solve.columns);
    if (solve.by_rows) b = b.transposed();
    const View<T> t =
        view_of<T>(call.inputs[1], b.rows, solve.triangle_stride).column_range(0, b.rows);
    if (!solve.unit_diagonal) require_pivots(t, solve.first_pivot);
    substitute(solve.upper ? Triangle::upper : Triangle::lower,
               solve.unit_diagonal ? Diagonal::unit : Diagonal::stored, t, b);
  });
}

void run_subtract(const SubtractProduct& product, const KernelCall& call) {
  resume_output(call);
  subtract_product(product, call);
}

const KernelEntry<FactorCholesky, run_cholesky> cholesky_entry;
const KernelEntry<SolveTriangle, run_solve> solve_entry;
const KernelEntry<SubtractProduct, run_subtract> subtract_entry;

}  // namespace

template <class T>
void require_pivots(View<T> triangle, Index first_pivot) {
  for (Index i = 0; i < std::min(triangle.rows, triangle.columns); ++i) {
    if (triangle(i, i) == 0) fail("the matrix is singular: pivot {} is 0", first_pivot + i);
  }
}

template <class T>
void substitute(Triangle triangle, Diagonal diagonal, View<T> t, View<T> b) {
  if (t.rows <= loop_side || b.columns == 1) return substitute_by_loops(triangle, diagonal, t, b);
  trsm(Side::left, triangle, diagonal, 1, t, b);
}

void subtract_product(const SubtractProduct& product, const KernelCall& call) {
  with_real_type(product.dtype, [&](auto zero) {
    using T = decltype(zero);
    const View<T> c = view_of<T>(call.outputs[0], product.m, product.n);
    const View<T> a = view_of<T>(call.inputs[1], product.m, product.k);
    const View<T> b = product.transpose_b
                          ? view_of<T>(call.inputs[2], product.n, product.k).transposed()
                          : view_of<T>(call.inputs[2], product.k, product.n);
    if (product.lower_only) {
      gemmt(Triangle::lower, -1, a, b, 1, c);
    } else if (product.n == 1) {
      gemv(-1, a, b, 1, c);
    } else {
      gemm(-1, a, b, 1, c);
    }
  });
}

template void require_pivots(View<float>, Index);
template void require_pivots(View<double>, Index);
template void substitute(Triangle, Diagonal, View<float>, View<float>);
template void substitute(Triangle, Diagonal, View<double>, View<double>);

}  // namespace tegula
