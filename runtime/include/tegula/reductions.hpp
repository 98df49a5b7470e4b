#pragma once

#include <optional>
#include <utility>
#include <vector>

#include <tegula/axes.hpp>
#include <tegula/tensor.hpp>

// Result types, NaN and empty axes are as in NumPy 2. Floats of every width are added pairwise in
// float64, in an order that depends on the shape and the tiles alone.

namespace tegula {

struct ReduceOptions {
  Axes axis{};
  bool keepdims{};  ///< Leave the reduced axes in place, with length 1.
  /// The elements are converted to this type first, and a sum or product has it.
  std::optional<DType> dtype{};
};

/// Integers and bool give int64, and unsigned integers uint64.
Tensor sum(Tensor x, const ReduceOptions& options = {});
Tensor prod(Tensor x, const ReduceOptions& options = {});
/// Integers and bool give float64. The mean of nothing is NaN.
Tensor mean(Tensor x, const ReduceOptions& options = {});
/// A NaN comes through. An empty axis is refused.
Tensor max(Tensor x, const ReduceOptions& options = {});
Tensor min(Tensor x, const ReduceOptions& options = {});
/// In bool. `all` of nothing is true, and `any` of nothing false.
Tensor all(Tensor x, const ReduceOptions& options = {});
Tensor any(Tensor x, const ReduceOptions& options = {});
/// In int64. A NaN counts.
Tensor count_nonzero(Tensor x, const ReduceOptions& options = {});

struct VarianceOptions {
  Axes axis{};
  double correction{};  ///< Divide by the count less this: 1 gives the sample variance.
  bool keepdims{};
};

/// The mean squared distance from the mean, which keeps its digits far from zero.
Tensor var(Tensor x, const VarianceOptions& options = {});
/// The root of `var`. Call it as `tegula::std`.
Tensor std(Tensor x, const VarianceOptions& options = {});

/// These leave NaN out. Where that leaves too few elements, all but the sum give NaN.
Tensor nansum(Tensor x, const ReduceOptions& options = {});
Tensor nanmean(Tensor x, const ReduceOptions& options = {});
Tensor nanmax(Tensor x, const ReduceOptions& options = {});
Tensor nanmin(Tensor x, const ReduceOptions& options = {});
Tensor nanvar(Tensor x, const VarianceOptions& options = {});
Tensor nanstd(Tensor x, const VarianceOptions& options = {});

struct PositionOptions {
  std::optional<Index> axis{};  ///< Without one, positions count all elements in row-major order.
  bool keepdims{};
};

/// The position of the first NaN, or else of the first largest element. An empty axis is refused.
Tensor argmax(Tensor x, const PositionOptions& options = {});
Tensor argmin(Tensor x, const PositionOptions& options = {});

struct SoftmaxOptions {
  Index axis{-1};
};

/// `exp(x) / sum(exp(x))` along one axis, without overflow.
Tensor softmax(Tensor x, const SoftmaxOptions& options = {});
Tensor log_softmax(Tensor x, const SoftmaxOptions& options = {});

}  // namespace tegula
