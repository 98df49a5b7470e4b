#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/cpu/blas.hpp"

namespace tegula {

/// A matrix in scratch memory, in which partial pivoting is quick.
template <class T>
class LuPanel {
 public:
  LuPanel(Index rows, Index columns);

  /// For the caller to fill. Afterwards it holds L below the diagonal and U on and above it.
  blas::View<T> matrix() const { return matrix_; }
  /// Where a column has no pivot, U gets a zero and the column is left as it is.
  void factor();

  /// Which of the given rows each row of the factors stands for.
  const std::vector<Index>& order() const { return order_; }
  /// The sign of that permutation.
  Index sign() const { return sign_; }

 private:
  void factor(Index first, Index end);
  void factor_by_loops(Index first, Index end);
  /// Makes the exchanges of the pivots from `first` up to `end` in other columns.
  void exchange_rows(Index first, Index end, Index first_column, Index end_column);

  std::unique_ptr<T[]> storage_;
  blas::View<T> matrix_;
  std::vector<Index> order_;
  /// The row with which each pivot's row changed places.
  std::vector<Index> partners_;
  Index sign_ = 1;
};

}  // namespace tegula
