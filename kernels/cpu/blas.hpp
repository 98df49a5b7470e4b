#pragma once

#include <algorithm>
#include <type_traits>

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Strided views of tiles, and BLIS on them, for float and double. Any dimension may be 0. BLIS's
// pack buffers are part of each thread's fixed allowance, so a task declares no scratch for them.

namespace tegula::blas {

/// Some elements of a tile, as a matrix. One stride is 1. Views of inputs must only be read.
template <class T>
struct View {
  T* data;
  Index rows;
  Index columns;
  Index row_stride;
  Index column_stride;

  T& operator()(Index row, Index column) const {
    return data[row * row_stride + column * column_stride];
  }
  View transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  View block(Index row, Index column, Index height, Index width) const {
    return {data + row * row_stride + column * column_stride, height, width, row_stride,
            column_stride};
  }
  View row_range(Index first, Index end) const { return block(first, 0, end - first, columns); }
  View column_range(Index first, Index end) const { return block(0, first, rows, end - first); }
  bool empty() const { return rows == 0 || columns == 0; }
};

template <class T>
View<T> row_major(T* data, Index rows, Index columns) {
  return {data, rows, columns, std::max<Index>(columns, 1), 1};
}

template <class T>
View<T> column_major(T* data, Index rows, Index columns) {
  return row_major(data, columns, rows).transposed();
}

/// The start of a task's input or output.
template <class T>
View<T> view_of(TileBytes tile, Index rows, Index columns) {
  return row_major(reinterpret_cast<T*>(tile.data), rows, columns);
}

/// Calls `body` with a zero of float or double.
void with_real_type(DType dtype, const auto& body) {
  if (dtype == DType::float32) {
    body(float{});
  } else {
    body(double{});
  }
}

/// These describe a view as it is seen, transposed or not.
enum class Triangle : std::uint8_t { lower, upper };
enum class Side : std::uint8_t { left, right };
enum class Diagonal : std::uint8_t { stored, unit };

/// Keeps a plain number from taking part in deduction.
template <class T>
using Number = std::type_identity_t<T>;

/// c = alpha·a·b + beta·c. With a `beta` of 0, `c` is not read.
template <class T>
void gemm(Number<T> alpha, View<T> a, View<T> b, Number<T> beta, View<T> c);

/// As `gemm`, for a product with a side as short as a panel's. BLIS would not pack that, and would
/// then run at half speed on strides that are powers of two. This packs all but the thinnest.
template <class T>
void panel_gemm(Number<T> alpha, View<T> a, View<T> b, Number<T> beta, View<T> c);

/// As `gemm`, on one triangle of a square `c`. The other is not touched.
template <class T>
void gemmt(Triangle triangle, Number<T> alpha, View<T> a, View<T> b, Number<T> beta, View<T> c);

/// One triangle of c = alpha·a·aᵀ + beta·c.
template <class T>
void syrk(Triangle triangle, Number<T> alpha, View<T> a, Number<T> beta, View<T> c) {
  gemmt(triangle, alpha, a, a.transposed(), beta, c);
}

/// y = alpha·a·x + beta·y, where `x` and `y` have one column.
template <class T>
void gemv(Number<T> alpha, View<T> a, View<T> x, Number<T> beta, View<T> y);

/// b = alpha·a⁻¹·b, or alpha·b·a⁻¹. Only the given triangle of `a` is read.
template <class T>
void trsm(Side side, Triangle triangle, Diagonal diagonal, Number<T> alpha, View<T> a, View<T> b);

/// b = alpha·a·b, or alpha·b·a. Only the given triangle of `a` is read.
template <class T>
void trmm(Side side, Triangle triangle, Diagonal diagonal, Number<T> alpha, View<T> a, View<T> b);

/// The views have one shape and do not overlap.
template <class T>
void copy(View<T> from, View<T> to);

template <class T>
void fill(View<T> a, Number<T> value) {
  if (a.column_stride != 1) a = a.transposed();
  for (Index row = 0; row < a.rows; ++row) std::fill_n(&a(row, 0), a.columns, value);
}

}  // namespace tegula::blas
