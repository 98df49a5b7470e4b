#pragma once

#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include <tegula/tensor.hpp>

// Result types, NaN and empty axes are as in NumPy 2. Floats of every width are added pairwise in
// float64, in an order that depends on the shape and the tiles alone.

namespace tegula {

/// One axis, several as `{0, 2}`, or by default all. A negative axis counts from the end.
class Axes {
 public:
  Axes() = default;
  Axes(Index axis) : listed_(std::in_place, 1, axis) {}
  Axes(std::initializer_list<Index> axes) : listed_(axes) {}
  Axes(std::vector<Index> axes) : listed_(std::move(axes)) {}

  /// Nothing if it stands for all.
  const std::optional<std::vector<Index>>& listed() const { return listed_; }

 private:
  std::optional<std::vector<Index>> listed_;
};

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
Tensor all(Tensor x, const ReduceOptions& options = {});
Tensor any(Tensor x, const ReduceOptions& options = {});
Tensor count_nonzero(Tensor x, const ReduceOptions& options = {});

struct VarianceOptions {
  Axes axis{};
  double correction{};  ///< Divide by the count less this: 1 gives the sample variance.
  bool keepdims{};
};

Tensor var(Tensor x, const VarianceOptions& options = {});
/// Call it as `tegula::std`.
Tensor std(Tensor x, const VarianceOptions& options = {});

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
