#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "kernels/cpu/orthogonal/frames.hpp"
#include "kernels/cpu/orthogonal/reflections.hpp"
#include "kernels/cpu/orthogonal/tall_triangle.hpp"
#include "kernels/orthogonal.hpp"

namespace tegula {
namespace {

using blas::View;

constexpr Index narrow = 8;

/// b = factor·t·b or factor·b·t, for an upper triangular `t`.
template <class T>
void times_upper(blas::Side side, T factor, View<T> t, View<T> b) {
  blas::trmm(side, blas::Triangle::upper, blas::Diagonal::stored, factor, t, b);
}

/// `factor`, one column at a time. `spare` has room for a column.
template <class T>
void factor_narrow(View<T> a, View<T> r, View<T> t, T* spare) {
  const Reflections<T>& loops = reflections<T>();
  std::array<T, narrow> products{};
  for (Index j = 0; j < a.columns; ++j) {
    const View<T> below = a.row_range(j, a.rows);
    const T tau = loops.annihilate(&a(j, j), spare, below.rows);
    for (Index i = 0; i <= j; ++i) r(i, j) = std::exchange(a(i, j), T{});
    std::copy_n(spare, below.rows, &a(j, j));
    // One pass serves both the columns still to be reflected, and the earlier ones that T needs.
    loops.transpose_times(below, spare, products.data());
    for (T& product : products) product *= tau;
    loops.subtract_one(below.column_range(j + 1, a.columns), spare, products.data() + j + 1);
    t(j, j) = tau;
    for (Index i = 0; i < j; ++i) {
      for (Index k = i; k < j; ++k) t(i, j) -= t(i, k) * products[static_cast<std::size_t>(k)];
    }
  }
}

/// Replaces the column-major `a` by V, so that it was (I − V·T·Vᵀ)·R. `r` and `t` start as zeros.
template <class T>
void factor(View<T> a, View<T> r, View<T> t, bool needs_t, T* spare) {
  if (a.columns <= narrow) return factor_narrow(a, r, t, spare);
  const Index half = round_up(a.columns / 2, narrow);
  const Index rest = a.columns - half;
  const View<T> left = a.column_range(0, half);
  const View<T> right = a.column_range(half, a.columns);
  const View<T> t_left = t.block(0, 0, half, half);
  const View<T> t_right = t.block(half, half, rest, rest);
  const View<T> corner = t.block(0, half, half, rest);
  factor(left, r.block(0, 0, half, half), t_left, true, spare);

  blas::panel_gemm(1, left.transposed(), right, 0, corner);
  times_upper<T>(blas::Side::right, 1, t_left, corner.transposed());
  blas::panel_gemm(-1, left, corner, 1, right);
  blas::copy(right.row_range(0, half), r.block(0, half, half, rest));
  blas::fill(right.row_range(0, half), 0);

  const View<T> lower = right.row_range(half, a.rows);
  factor(lower, r.block(half, half, rest, rest), t_right, needs_t, spare);
  if (!needs_t) return;
  blas::panel_gemm(1, left.row_range(half, a.rows).transposed(), lower, 0, corner);
  times_upper<T>(blas::Side::left, -1, t_left, corner);
  times_upper<T>(blas::Side::right, 1, t_right, corner);
}

template <class T>
void factor_panel(const FactorPanel& panel, const KernelCall& call) {
  const Index width = panel.width;
  std::vector<View<T>> pieces;
  for (WordSpan frames = panel.pieces; !frames.empty();) {
    pieces.push_back(view_in<T>(call, take<Frame>(frames)));
  }
  const View<T> r = blas::view_of<T>(call.outputs[0], width, width);
  const bool is_tall = panel.rows >= std::max<Index>(4 * width, 512);
  if (call.outputs.size() == 1 && is_tall && tall_triangle(pieces, r)) return;

  // Rows of zeros make a wide panel square, and change nothing.
  const Index rows = std::max(panel.rows, width);
  // Columns a power of two apart would compete for the same cache sets.
  const Index stride = round_up(rows, 32) + 8;
  const auto memory = std::make_unique_for_overwrite<T[]>(
      static_cast<std::size_t>(stride * (1 + width) + width * width));
  const View<T> a{memory.get() + stride, rows, width, 1, stride};
  const View<T> t = blas::column_major(&a(0, width), width, width);
  blas::fill(t, 0);
  blas::fill(r, 0);
  blas::fill(a.row_range(panel.rows, rows), 0);
  Index row = 0;
  for (const View<T>& piece : pieces) {
    blas::copy(piece, a.row_range(row, row + piece.rows));
    row += piece.rows;
  }
  factor(a, r, t, call.outputs.size() > 1, memory.get());
  row = 0;
  for (std::size_t output = 1; output < call.outputs.size(); output += 2) {
    const Index height = call.outputs[output].size / (width * Index{sizeof(T)});
    const View<T> v = a.row_range(row, row + height);
    blas::copy(v, blas::column_major(call.output<T>(output), height, width));
    blas::panel_gemm(1, v, t, 0, blas::column_major(call.output<T>(output + 1), height, width));
    row += height;
  }
}

void run_panel(const FactorPanel& panel, const KernelCall& call) {
  blas::with_real_type(panel.dtype, [&](auto zero) { factor_panel<decltype(zero)>(panel, call); });
}

const KernelEntry<FactorPanel, run_panel> entry;

}  // namespace
}  // namespace tegula
