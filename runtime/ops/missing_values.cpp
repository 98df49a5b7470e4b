// NumPy's functions for data in which NaN marks a missing value. They are made of other calls,
// which give them their gradients and their ways on devices.

#include <fmt/format.h>

#include <limits>

#include <tegula/elementwise.hpp>
#include <tegula/reductions.hpp>

#include "ops/function_table.hpp"

namespace tegula {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor filled(Tensor x, double value) {
  if (!is_floating(x.dtype())) return x;
  Tensor gaps = isnan(x);
  return where(std::move(gaps), value, std::move(x));
}

/// The sum of `terms` over the count of elements that `x` has, less `correction`, in float64.
Tensor average(Tensor terms, Tensor x, const VarianceOptions& options) {
  const ReduceOptions along{options.axis, options.keepdims, DType::float64};
  Tensor count = sum(logical_not(isnan(std::move(x))), along) - options.correction;
  Tensor is_enough = count > 0;
  // Dividing by zero would put NaN into the gradient, even of results that are not used.
  Tensor quotient = sum(std::move(terms), along) / where(is_enough, std::move(count), 1);
  return where(std::move(is_enough), std::move(quotient), missing);
}

Tensor converted(Tensor x, const ReduceOptions& options) {
  return options.dtype ? astype(std::move(x), *options.dtype) : std::move(x);
}

Tensor nan_spread(Tensor x, const VarianceOptions& options, bool takes_root) {
  const DType dtype = is_floating(x.dtype()) ? x.dtype() : DType::float64;
  x = astype(std::move(x), DType::float64);
  Tensor squares = square(where(isnan(x), 0, x - nanmean(x, {options.axis, true})));
  Tensor variance = average(std::move(squares), std::move(x), options);
  if (!takes_root) return astype(std::move(variance), dtype);
  // As for `std`, equal elements have the gradient 0.
  const Tensor varies = variance > 0;
  return astype(where(varies, sqrt(where(varies, variance, 1)), variance), dtype);
}

Tensor nan_extreme(Tensor x, const ReduceOptions& options, bool is_largest) {
  x = converted(std::move(x), options);
  const ReduceOptions along{options.axis, options.keepdims};
  const auto pick = [&](Tensor values) {
    return is_largest ? max(std::move(values), along) : min(std::move(values), along);
  };
  if (!is_floating(x.dtype())) return pick(std::move(x));
  Tensor has_none = all(isnan(x), along);
  return where(std::move(has_none), missing,
               pick(filled(std::move(x), is_largest ? -infinity : infinity)));
}

double largest_finite(DType dtype) {
  if (dtype == DType::float16) return 0x1.ffcp15;
  if (dtype == DType::bfloat16) return 0x1.fep127;
  if (dtype == DType::float32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

template <auto Reduce>
Tensor along_axis(Tensor x, const Axes& axis, bool keepdims) {
  return Reduce(std::move(x), {axis, keepdims});
}

template <auto Spread>
Tensor with_correction(Tensor x, const Axes& axis, double correction, bool keepdims) {
  return Spread(std::move(x), {axis, correction, keepdims});
}

std::vector<std::string> examples_of(std::string_view name) {
  return {fmt::format("{}(where(k > 0, x, nan))", name),
          fmt::format("{}(where(k > 0, x, nan), axis=1, keepdims=True)", name),
          fmt::format("{}(k, axis=0)", name)};
}

void list_functions(FunctionList& list) {
  list.add("nansum(x, axis=None, keepdims=False)", "The sum of the elements that are not NaN.",
           examples_of("nansum"), along_axis<nansum>);
  list.add("nanmean(x, axis=None, keepdims=False)",
           "The mean of the elements that are not NaN; NaN if there are none.",
           examples_of("nanmean"), along_axis<nanmean>);
  list.add("nanvar(x, axis=None, correction=0, keepdims=False)",
           "The variance of the elements that are not NaN; NaN unless they outnumber `correction`.",
           examples_of("nanvar"), with_correction<nanvar>);
  list.add("nanstd(x, axis=None, correction=0, keepdims=False)", "The square root of `nanvar`.",
           examples_of("nanstd"), with_correction<nanstd>);
  list.add("nanmax(x, axis=None, keepdims=False)",
           "The largest element that is not NaN; NaN if all are.", examples_of("nanmax"),
           along_axis<nanmax>);
  list.add("nanmin(x, axis=None, keepdims=False)",
           "The smallest element that is not NaN; NaN if all are.", examples_of("nanmin"),
           along_axis<nanmin>);
  list.add("nan_to_num(x, nan=0.0, posinf=None, neginf=None)",
           "Puts numbers in place of NaN and the infinities, which by default become the type's "
           "largest and smallest.",
           {"nan_to_num(where(k > 0, x, nan))", "nan_to_num(where(k > 0, x, inf), posinf=2)"},
           [](Tensor x, double nan, std::optional<double> posinf, std::optional<double> neginf) {
             return nan_to_num(std::move(x), {nan, posinf, neginf});
           });
}

const Family family{"Missing values", list_functions};

}  // namespace

Tensor nansum(Tensor x, const ReduceOptions& options) {
  return sum(filled(std::move(x), 0), options);
}

Tensor nanmean(Tensor x, const ReduceOptions& options) {
  x = converted(std::move(x), options);
  const DType dtype = x.dtype();
  if (!is_floating(dtype)) return mean(std::move(x), {options.axis, options.keepdims});
  Tensor terms = filled(x, 0);
  return astype(average(std::move(terms), std::move(x), {options.axis, 0, options.keepdims}),
                dtype);
}

Tensor nanvar(Tensor x, const VarianceOptions& options) {
  return nan_spread(std::move(x), options, false);
}

Tensor nanstd(Tensor x, const VarianceOptions& options) {
  return nan_spread(std::move(x), options, true);
}

Tensor nanmax(Tensor x, const ReduceOptions& options) {
  return nan_extreme(std::move(x), options, true);
}

Tensor nanmin(Tensor x, const ReduceOptions& options) {
  return nan_extreme(std::move(x), options, false);
}

Tensor nan_to_num(Tensor x, const NanToNumOptions& options) {
  if (!is_floating(x.dtype())) return x;
  const double largest = largest_finite(x.dtype());
  return where(x == infinity, options.posinf.value_or(largest),
               where(x == -infinity, options.neginf.value_or(-largest), filled(x, options.nan)));
}

}  // namespace tegula
