#include <tegula/elementwise.hpp>
#include <tegula/reductions.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/function_table.hpp"
#include "ops/map.hpp"
#include "ops/promotion.hpp"
#include "ops/reduce.hpp"

namespace tegula {
namespace {

/// The 64-bit type of the same kind, in which elements are reduced.
DType accumulator_for(DType dtype) {
  if (is_floating(dtype)) return DType::float64;
  return is_unsigned_integer(dtype) ? DType::uint64 : DType::int64;
}

DType mean_type(DType dtype) { return is_floating(dtype) ? dtype : DType::float64; }

/// Builds one reducing node: first say what to `reduce`, then `finish` from the planes.
class Reduction {
 public:
  Reduction(std::string_view name, Tensor x, const ReduceOptions& options)
      : name_(name),
        x_(options.dtype ? astype(std::move(x), *options.dtype) : std::move(x)),
        is_reduced_(x_.shape().size(), options.axis.listed() ? 0 : 1),
        keepdims_(options.keepdims),
        element_(Term::input(program_, 0, element_type(name, x_))) {
    if (!options.axis.listed()) return;
    for (const Index axis : *options.axis.listed()) {
      if (std::exchange(is_reduced_[resolve_axis(name, axis, is_reduced_.size())], 1) != 0) {
        refuse("{}: axis {} is given twice", name, axis);
      }
    }
  }

  Term element() const { return element_; }

  /// How many elements go into each result.
  Index count() const {
    Index product = 1;
    for (std::size_t axis = 0; axis < is_reduced_.size(); ++axis) {
      if (is_reduced_[axis] != 0) product *= x_.shape()[axis];
    }
    return product;
  }

  void reduce(Reducer reducer, Term values) {
    const bool picks_one = reducer >= Reducer::maximum && reducer <= Reducer::first_minimum;
    if (picks_one && count() == 0) {
      refuse("{}: there is nothing to choose from along an empty axis of shape {}", name_,
             to_string(x_.shape()));
    }
    reducer_ = reducer;
    program_.end_at(values.to(accumulator_for(values.type())).slot());
  }

  Term plane(Index index) {
    const bool is_position = finds_position(reducer_) && index == 1;
    return Term::input(ending_, index, is_position ? DType::int64 : program_.view().result_type());
  }

  Tensor finish(Term result) {
    ending_.end_at(result.slot());
    const Grid& domain = grid_of(x_);
    Shape shape;
    Shape tile;
    for (std::size_t axis = 0; axis < domain.ndim(); ++axis) {
      const bool is_kept = is_reduced_[axis] == 0;
      if (!is_kept && !keepdims_) continue;
      shape.push_back(is_kept ? domain.shape()[axis] : 1);
      tile.push_back(domain.tile()[axis]);
    }
    Words words = packed(ReduceAttributes{program_.words(), reducer_, domain.shape(), domain.tile(),
                                          span_of(is_reduced_), ending_.words()});
    return make_node(
        {&reduce_op(), result.type(), Grid(std::move(shape), std::move(tile)), {std::move(words)}},
        std::move(x_));
  }

 private:
  std::string_view name_;
  Tensor x_;
  Coords is_reduced_;
  bool keepdims_;
  Program program_;
  Program ending_;
  Term element_;
  Reducer reducer_ = Reducer::sum;
};

/// For the functions that take no `dtype` in jobs, and so cannot record one.
void convert_first(Tensor& x, const ReduceOptions& options) {
  if (options.dtype) x = astype(std::move(x), *options.dtype);
}

/// A sum, a product or an extreme.
Tensor fold(std::string_view name, Reducer reducer, Tensor x, const ReduceOptions& options) {
  Reduction reduction(name, std::move(x), options);
  const DType dtype = reduction.element().type();
  reduction.reduce(reducer, reduction.element());
  const bool grows = reducer <= Reducer::product && !is_floating(dtype) && !options.dtype;
  return reduction.finish(reduction.plane(0).to(grows ? accumulator_for(dtype) : dtype));
}

/// Counts the elements that compare with zero by `test`.
Term count_where(Reduction& reduction, Opcode test) {
  const Term x = reduction.element().widened();
  reduction.reduce(Reducer::sum, x.apply(test, x.like(0)));
  return reduction.plane(0);
}

Tensor spread(std::string_view name, bool take_root, Tensor x, const VarianceOptions& options) {
  const Call call(name, x, options.axis.listed(), options.correction, options.keepdims);
  Reduction reduction(name, std::move(x), {options.axis, options.keepdims});
  const DType dtype = mean_type(reduction.element().type());
  reduction.reduce(Reducer::moments, reduction.element().to(DType::float64));
  // Zero, or NaN if an element is infinite or there is none, as NumPy has it.
  const Term mean = reduction.plane(0).apply(Opcode::add, reduction.plane(1));
  const auto count = static_cast<double>(reduction.count());
  const Term taint = mean.apply(Opcode::subtract, mean);
  const Term divisor = mean.like(std::max(count - options.correction, 0.0));
  const Term variance = reduction.plane(2).apply(Opcode::add, taint).apply(Opcode::divide, divisor);
  return call.returns(
      reduction.finish((take_root ? variance.apply(Opcode::sqrt) : variance).to(dtype)));
}

Tensor locate(std::string_view name, Reducer reducer, Tensor x, const PositionOptions& options) {
  const Call call(name, x, options.axis, options.keepdims);
  Reduction reduction(name, std::move(x),
                      {options.axis ? Axes(*options.axis) : Axes(), options.keepdims});
  reduction.reduce(reducer, reduction.element());
  return call.returns(reduction.finish(reduction.plane(1)));
}

Tensor normalise(std::string_view name, bool as_logarithm, Tensor x, Index axis) {
  const Call call(name, x, axis);
  const DType dtype = floating_type(element_type(name, x));
  resolve_axis(name, axis, x.shape().size());
  if (x.size() == 0) return call.returns(astype(std::move(x), dtype));
  const ReduceOptions along{.axis = axis, .keepdims = true};
  const DType working = working_type(dtype);
  Tensor peak = astype(max(x, along), working);
  x = std::move(x) - std::move(peak);
  if (!as_logarithm) x = exp(std::move(x));
  Tensor total = as_logarithm ? log(sum(exp(x), along)) : sum(x, along);
  x = as_logarithm ? std::move(x) - std::move(total) : std::move(x) / std::move(total);
  return call.returns(astype(std::move(x), dtype));
}

}  // namespace

Tensor sum(Tensor x, const ReduceOptions& options) {
  const Call call("sum", x, options.axis.listed(), options.dtype, options.keepdims);
  return call.returns(fold("sum", Reducer::sum, std::move(x), options));
}

Tensor prod(Tensor x, const ReduceOptions& options) {
  const Call call("prod", x, options.axis.listed(), options.dtype, options.keepdims);
  return call.returns(fold("prod", Reducer::product, std::move(x), options));
}

Tensor max(Tensor x, const ReduceOptions& options) {
  convert_first(x, options);
  const Call call("max", x, options.axis.listed(), options.keepdims);
  return call.returns(fold("max", Reducer::maximum, std::move(x), options));
}

Tensor min(Tensor x, const ReduceOptions& options) {
  convert_first(x, options);
  const Call call("min", x, options.axis.listed(), options.keepdims);
  return call.returns(fold("min", Reducer::minimum, std::move(x), options));
}

Tensor mean(Tensor x, const ReduceOptions& options) {
  convert_first(x, options);
  const Call call("mean", x, options.axis.listed(), options.keepdims);
  Reduction reduction("mean", std::move(x), options);
  reduction.reduce(Reducer::sum, reduction.element().to(DType::float64));
  const Term total = reduction.plane(0);
  const Term quotient = total.apply(Opcode::divide, total.like(reduction.count()));
  return call.returns(reduction.finish(quotient.to(mean_type(reduction.element().type()))));
}

Tensor count_nonzero(Tensor x, const ReduceOptions& options) {
  convert_first(x, options);
  const Call call("count_nonzero", x, options.axis.listed(), options.keepdims);
  Reduction reduction("count_nonzero", std::move(x), options);
  return call.returns(reduction.finish(count_where(reduction, Opcode::not_equal)));
}

Tensor any(Tensor x, const ReduceOptions& options) {
  convert_first(x, options);
  const Call call("any", x, options.axis.listed(), options.keepdims);
  Reduction reduction("any", std::move(x), options);
  return call.returns(
      reduction.finish(count_where(reduction, Opcode::not_equal).to(DType::boolean)));
}

Tensor all(Tensor x, const ReduceOptions& options) {
  convert_first(x, options);
  const Call call("all", x, options.axis.listed(), options.keepdims);
  Reduction reduction("all", std::move(x), options);
  const Term zeros = count_where(reduction, Opcode::equal);
  return call.returns(reduction.finish(zeros.apply(Opcode::equal, zeros.like(0))));
}

Tensor var(Tensor x, const VarianceOptions& options) {
  return spread("var", false, std::move(x), options);
}

Tensor std(Tensor x, const VarianceOptions& options) {
  return spread("std", true, std::move(x), options);
}

Tensor argmax(Tensor x, const PositionOptions& options) {
  return locate("argmax", Reducer::first_maximum, std::move(x), options);
}

Tensor argmin(Tensor x, const PositionOptions& options) {
  return locate("argmin", Reducer::first_minimum, std::move(x), options);
}

Tensor softmax(Tensor x, const SoftmaxOptions& options) {
  return normalise("softmax", false, std::move(x), options.axis);
}

Tensor log_softmax(Tensor x, const SoftmaxOptions& options) {
  return normalise("log_softmax", true, std::move(x), options.axis);
}

namespace {

/// Adds a function of `x`, `axis` and `parameters`, with examples on `argument`.
template <class Body>
void add_along(FunctionList& list, std::string_view name, std::string_view parameters,
               std::string_view summary, std::string_view argument, Body body) {
  list.add(fmt::format("{}(x, axis=None, {}keepdims=False)", name, parameters), summary,
           {fmt::format("{}({})", name, argument), fmt::format("{}({}, axis=0)", name, argument),
            fmt::format("{}({}, axis=-1, keepdims=True)", name, argument)},
           body);
}

void list_reductions(FunctionList& list) {
  const auto typed = [](auto* function) {
    return [function](Tensor x, const Axes& axis, std::optional<DType> dtype, bool keep) {
      return function(std::move(x), {axis, keep, dtype});
    };
  };
  const auto plain = [](auto* function) {
    return [function](Tensor x, const Axes& axis, bool keep) {
      return function(std::move(x), {axis, keep});
    };
  };
  const auto corrected = [](auto* function) {
    return [function](Tensor x, const Axes& axis, double correction, bool keep) {
      return function(std::move(x), {axis, correction, keep});
    };
  };
  const auto positional = [](auto* function) {
    return [function](Tensor x, std::optional<Index> axis, bool keep) {
      return function(std::move(x), {axis, keep});
    };
  };
  const auto normalising = [](auto* function) {
    return [function](Tensor x, Index axis) { return function(std::move(x), {axis}); };
  };
  add_along(list, "sum", "dtype=None, ", "The sum, taken pairwise.", "t", typed(sum));
  add_along(list, "prod", "dtype=None, ", "The product.", "x", typed(prod));
  add_along(list, "mean", "", "The mean; NaN if there are no elements.", "t", plain(mean));
  add_along(list, "max", "", "The largest element; a NaN comes through.", "t", plain(max));
  add_along(list, "min", "", "The smallest element; a NaN comes through.", "x", plain(min));
  add_along(list, "all", "", "True if no element is zero.", "k", plain(all));
  add_along(list, "any", "", "True if some element is not zero.", "x > 0.8", plain(any));
  add_along(list, "count_nonzero", "", "How many elements are not zero.", "k",
            plain(count_nonzero));
  add_along(list, "var", "correction=0, ", "The variance: divides by the count less `correction`.",
            "t", corrected(var));
  add_along(list, "std", "correction=0, ", "The square root of `var`.", "x", corrected(std));
  add_along(list, "argmax", "", "The position of the first NaN, or of the first largest element.",
            "k", positional(argmax));
  add_along(list, "argmin", "", "The position of the first NaN, or of the first smallest element.",
            "t", positional(argmin));
  list.add("softmax(x, axis=-1)", "`exp(x)` over its sum along an axis, without overflow.",
           {"softmax(x)", "softmax(t, axis=1)"}, normalising(softmax));
  list.add("log_softmax(x, axis=-1)", "The logarithm of `softmax`, without underflow.",
           {"log_softmax(x, axis=0)"}, normalising(log_softmax));
}

const Family family{"Reductions", list_reductions};

}  // namespace
}  // namespace tegula
