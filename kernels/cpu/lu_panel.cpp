#include "kernels/cpu/lu_panel.hpp"

#include <cmath>
#include <numeric>

#include "kernels/cpu/triangular.hpp"
#include "kernels/lu.hpp"

namespace tegula {
namespace {

using namespace blas;

constexpr Index loop_columns = 8;

/// The first position of the largest size. A NaN is passed over, and spreads by elimination.
template <class T>
Index largest_of(const T* column, Index first, Index end) {
  Index best = first;
  T largest = std::abs(column[first]);
  for (Index row = first + 1; row < end; ++row) {
    if (std::abs(column[row]) > largest) [[unlikely]] {
      largest = std::abs(column[row]);
      best = row;
    }
  }
  return best;
}

}  // namespace

template <class T>
LuPanel<T>::LuPanel(Index rows, Index columns)
    : storage_(new T[panel_stride(rows) * columns]),
      matrix_(column_major(storage_.get(), panel_stride(rows), columns).row_range(0, rows)),
      order_(rows),
      partners_(std::min(rows, columns)) {
  std::iota(order_.begin(), order_.end(), 0);
}

template <class T>
void LuPanel<T>::factor() {
  const Index pivots = std::ssize(partners_);
  factor(0, pivots);
  exchange_rows(0, pivots, pivots, matrix_.columns);
  substitute(Triangle::lower, Diagonal::unit, matrix_.block(0, 0, pivots, pivots),
             matrix_.block(0, pivots, pivots, matrix_.columns - pivots));
}

template <class T>
void LuPanel<T>::factor(Index first, Index end) {
  if (end - first <= loop_columns) return factor_by_loops(first, end);
  const Index left = std::max<Index>(1, (end - first) / 2 / loop_columns) * loop_columns;
  const Index middle = first + left;
  const View<T> below = matrix_.row_range(middle, matrix_.rows);
  const View<T> right = matrix_.block(first, middle, left, end - middle);
  factor(first, middle);
  exchange_rows(first, middle, middle, end);
  substitute(Triangle::lower, Diagonal::unit, matrix_.block(first, first, left, left), right);
  gemm(-1, below.column_range(first, middle), right, 1, below.column_range(middle, end));
  factor(middle, end);
  exchange_rows(middle, end, first, middle);
}

template <class T>
void LuPanel<T>::factor_by_loops(Index first, Index end) {
  const Index rows = matrix_.rows;
  for (Index j = first; j < end; ++j) {
    T* __restrict const column = &matrix_(0, j);
    const Index partner = partners_[j] = largest_of(column, j, rows);
    if (partner != j) {
      std::swap(order_[j], order_[partner]);
      sign_ = -sign_;
    }
    exchange_rows(j, j + 1, first, j);
    std::swap(column[j], column[partner]);
    exchange_rows(j, j + 1, j + 1, end);
    // A true division leaves an exact zero of a row that repeats the pivot's.
    if (const T pivot = column[j]; pivot != 0) {
      for (Index row = j + 1; row < rows; ++row) column[row] /= pivot;
    }
    for (Index later = j + 1; later < end; ++later) {
      T* __restrict const target = &matrix_(0, later);
      const T factor = target[j];
      for (Index row = j + 1; row < rows; ++row) target[row] -= factor * column[row];
    }
  }
}

template <class T>
void LuPanel<T>::exchange_rows(Index first, Index end, Index first_column, Index end_column) {
  for (Index j = first_column; j < end_column; ++j) {
    T* const column = &matrix_(0, j);
    for (Index row = first; row < end; ++row) std::swap(column[row], column[partners_[row]]);
  }
}

template class LuPanel<float>;
template class LuPanel<double>;

}  // namespace tegula
