#include <numeric>

#include <tegula/cumulative.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/axes.hpp"
#include "ops/gradient.hpp"
#include "ops/padding.hpp"
#include "ops/slice.hpp"
#include "ops/term.hpp"

// The gradients of reductions and of running totals.

namespace tegula {
namespace {

/// Counts and long products do not fit the narrow types.
Tensor widened(Tensor x) {
  const DType dtype = working_type(x.dtype());
  return astype(std::move(x), dtype);
}

/// What a reduction took away from its first argument. Its second is `axis`.
class Reduced {
 public:
  explicit Reduced(const Backward& step) : kept_shape_(step.shape(0)), axes_(kept_shape_.size()) {
    std::iota(axes_.begin(), axes_.end(), 0);
    axes_ = step.plain<std::optional<std::vector<Index>>>(1).value_or(axes_);
    for (const Index axis : axes_) {
      count_ *= std::exchange(kept_shape_[resolve_axis("grad", axis, kept_shape_.size())], 1);
    }
  }

  const std::vector<Index>& axes() const { return axes_; }
  /// How many elements went into each result.
  double count() const { return static_cast<double>(count_); }
  ReduceOptions again() const { return {.axis = axes_, .keepdims = true}; }

  /// Makes a value in the result's shape broadcast against the argument. A reshape would stand in
  /// the way of fusion, so there is none where it does so already.
  Tensor aligned(Tensor x) const {
    const bool broadcasts = std::equal(x.shape().rbegin(), x.shape().rend(), kept_shape_.rbegin());
    return broadcasts ? std::move(x) : reshape(std::move(x), kept_shape_);
  }

 private:
  Shape kept_shape_;
  std::vector<Index> axes_;
  Index count_ = 1;
};

void sum_gradient(Backward& step) {
  step.give(0, stretch(Reduced(step).aligned(step.gradient()), step.grid(0)));
}

void mean_gradient(Backward& step) {
  const Reduced reduced(step);
  step.give(0, stretch(widened(reduced.aligned(step.gradient())) / reduced.count(), step.grid(0)));
}

/// Ties share the gradient evenly. A NaN is the extreme.
void extreme_gradient(Backward& step) {
  const Reduced reduced(step);
  const Tensor x = step.tensor(0);
  const Tensor is_nan = isnan(x);
  const Tensor is_chosen = is_nan | (x == reduced.aligned(step.result()));
  const Tensor gradient = widened(reduced.aligned(step.gradient()));
  const Tensor ties = sum(astype(is_chosen, gradient.dtype()), reduced.again());
  step.give(0, where(is_chosen, gradient / ties, 0));
}

/// The product of the elements before each along an axis.
Tensor product_before(Tensor x, Index axis) {
  const Index length = x.shape(axis);
  return slice_along(cumulative_prod(std::move(x), {.axis = axis, .include_initial = true}), axis,
                     {0, length});
}

Tensor reversed(Tensor x, Index axis) { return flip(std::move(x), {axis}); }

/// The product of the other elements, with no division, so that zeros are no special case.
void prod_gradient(Backward& step) {
  const Reduced reduced(step);
  Tensor gradient = widened(reduced.aligned(step.gradient()));
  Tensor x = astype(step.tensor(0), gradient.dtype());
  gradient = stretch(std::move(gradient), step.grid(0));
  for (const Index axis : reduced.axes()) {
    gradient = std::move(gradient) * product_before(x, axis);
    gradient = std::move(gradient) * reversed(product_before(reversed(x, axis), axis), axis);
    x = prod(std::move(x), {.axis = axis, .keepdims = true});
  }
  step.give(0, std::move(gradient));
}

/// Gives each element's distance from the mean, times `factor`, over the variance's divisor.
void give_deviations(Backward& step, Tensor factor) {
  const Reduced reduced(step);
  const double divisor = std::max(reduced.count() - step.plain<double>(2), 0.0);
  const Tensor x = widened(step.tensor(0));
  const Tensor deviations = x - mean(x, reduced.again());
  step.give(0, deviations * (reduced.aligned(std::move(factor)) / divisor));
}

void var_gradient(Backward& step) { give_deviations(step, widened(step.gradient()) * 2); }

/// Equal elements get zeros.
void std_gradient(Backward& step) {
  const Tensor spread = step.result();
  const Tensor is_flat = spread == 0;
  const Tensor divisor = where(is_flat, 1, spread);
  give_deviations(step, where(is_flat, 0, widened(step.gradient()) / divisor));
}

void softmax_gradient(Backward& step) {
  const Tensor gradient = widened(step.gradient());
  const Tensor expected = sum(gradient * step.result(), Reduced(step).again());
  step.give(0, step.result() * (gradient - expected));
}

void log_softmax_gradient(Backward& step) {
  const Tensor gradient = widened(step.gradient());
  const Tensor total = sum(gradient, Reduced(step).again());
  step.give(0, gradient - exp(widened(step.result())) * total);
}

Index scanned_axis(const Backward& step) { return step.plain<std::optional<Index>>(1).value_or(0); }

/// Without that of the initial element, if one was asked for.
Tensor gradient_of_totals(const Backward& step) {
  const Index axis = scanned_axis(step);
  const Tensor gradient = widened(step.gradient());
  return slice_along(gradient, axis, {.start = step.plain<bool>(3) ? 1 : 0});
}

void cumulative_sum_gradient(Backward& step) {
  const Index axis = scanned_axis(step);
  Tensor totals = cumulative_sum(reversed(gradient_of_totals(step), axis), {axis});
  step.give(0, reversed(std::move(totals), axis));
}

/// Element i gets the product before it, times s[i] = g[i] + x[i + 1] s[i + 1]. That recurrence is
/// solved by doubling, with no division, so that zeros are no special case.
void cumulative_prod_gradient(Backward& step) {
  const Index axis = scanned_axis(step);
  Tensor sums = gradient_of_totals(step);
  const Index length = sums.shape(axis);
  const auto shifted = [&](const Tensor& values, Index distance) {
    return pad_along(slice_along(values, axis, {distance, length}), axis, 0, length);
  };
  const Tensor x = reshape(astype(step.tensor(0), sums.dtype()), sums.shape());
  Tensor factors = shifted(x, 1);
  for (Index reach = 1; reach < length; reach *= 2) {
    sums = sums + factors * shifted(sums, reach);
    factors = factors * shifted(factors, reach);
  }
  step.give(0, product_before(x, axis) * std::move(sums));
}

const Gradient rules[] = {
    {"sum", {{}}, sum_gradient},
    {"mean", {{}}, mean_gradient},
    {"max", {{0, the_result}}, extreme_gradient},
    {"min", {{0, the_result}}, extreme_gradient},
    {"prod", {{0}}, prod_gradient},
    {"var", {{0}}, var_gradient},
    {"std", {{0, the_result}}, std_gradient},
    {"softmax", {{the_result}}, softmax_gradient},
    {"log_softmax", {{the_result}}, log_softmax_gradient},
    {"cumulative_sum", {{}}, cumulative_sum_gradient},
    {"cumulative_prod", {{0}}, cumulative_prod_gradient},
};

}  // namespace
}  // namespace tegula
