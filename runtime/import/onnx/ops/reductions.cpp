#include <limits>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "import/compositions/axes.hpp"
#include "import/compositions/indexing.hpp"
#include "import/compositions/widening.hpp"
#include "import/onnx/ops/reading.hpp"

namespace tegula::import::onnx {
namespace {

using Value = const Tensor&;
using Along = const ReduceOptions&;

/// Without axes it takes all, unless told to take none.
ReduceOptions reduction_of(const NodeCall& node) {
  std::vector<Index> axes = node.integers(either(node, "axes", 1), {});
  const bool takes_all = axes.empty() && !node.flag("noop_with_empty_axes");
  return {takes_all ? Axes() : Axes(std::move(axes)), node.flag("keepdims", true)};
}

/// Of no elements, it is the far end of the type's range.
Tensor extreme(Value x, Along along, bool largest) {
  if (x.size() > 0) return largest ? max(x, along) : min(x, along);
  const Shape shape = sum(x, along).shape();
  if (x.dtype() == DType::boolean) return full(shape, !largest);
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return astype(full(shape, largest ? -infinity : infinity), x.dtype());
}

Tensor log_sum_exp(Value given, Along along) {
  const Tensor x = widened(given);
  Tensor peak = extreme(x, {along.axis, true}, true);
  peak = where(isfinite(peak), peak, 0);
  const Tensor rest = log(sum(exp(x - peak), along));
  return rest + reshape(std::move(peak), rest.shape());
}

Tensor sum_of_squares(Value x, Along along) {
  return sum(square(is_floating(x.dtype()) ? widened(x) : x), along);
}

Tensor position(const NodeCall& node, Tensor (*find)(Tensor, const PositionOptions&)) {
  const Tensor x = node.tensor(0);
  const Index axis = node.integer("axis", 0);
  const PositionOptions along{axis, node.flag("keepdims", true)};
  if (!node.flag("select_last_index")) return find(x, along);
  return x.shape(axis) - 1 - find(flip(x, {axis}), along);
}

Tensor hardmax(Tensor x, const SoftmaxOptions& options) {
  if (x.size() == 0) return x;
  return astype(
      one_hot(argmax(x, {options.axis}), x.shape(options.axis), options.axis, true, false),
      x.dtype());
}

/// Before opset 13, these take all the axes from `axis` on as one.
Tensor normalised(const NodeCall& node, Tensor (*function)(Tensor, const SoftmaxOptions&)) {
  const Tensor x = node.tensor(0);
  if (node.version() >= 13) return function(x, {node.integer("axis", -1)});
  const auto first = x.shape().begin() + axis_in(node, x, node.integer("axis", 1));
  Shape rows(x.shape().begin(), first);
  rows.push_back(element_count({first, x.shape().end()}));
  return reshape(function(reshape(x, rows), {}), x.shape());
}

void list_ops(OpList& ops) {
  const auto reduction = [&ops](std::string_view op, Tensor (*function)(Value, Along)) {
    const OpFunction body = [function](const NodeCall& node) {
      return like_input(node, function(node.tensor(0), reduction_of(node)));
    };
    ops.add({op, 1, {1, 1}, "axes keepdims"}, body);
    ops.add({op, op == "ReduceSum" ? 13 : 18, {1, 2}, "keepdims noop_with_empty_axes"}, body);
  };
  reduction("ReduceL1", [](Value x, Along along) { return sum(abs(x), along); });
  reduction("ReduceL2",
            [](Value x, Along along) { return sqrt(sum_of_squares(widened(x), along)); });
  reduction("ReduceLogSum", [](Value x, Along along) { return log(sum(widened(x), along)); });
  reduction("ReduceLogSumExp", log_sum_exp);
  reduction("ReduceMax", [](Value x, Along along) { return extreme(x, along, true); });
  reduction("ReduceMean", [](Value x, Along along) { return mean(x, along); });
  reduction("ReduceMin", [](Value x, Along along) { return extreme(x, along, false); });
  reduction("ReduceProd", [](Value x, Along along) { return prod(x, along); });
  reduction("ReduceSum", [](Value x, Along along) { return sum(x, along); });
  reduction("ReduceSumSquare", sum_of_squares);
  constexpr std::string_view finding = "axis keepdims select_last_index";
  ops.add({"ArgMax", 1, {1, 1}, finding},
          [](const NodeCall& node) { return position(node, argmax); });
  ops.add({"ArgMin", 1, {1, 1}, finding},
          [](const NodeCall& node) { return position(node, argmin); });
  ops.add({"Softmax", 1, {1, 1}, "axis"},
          [](const NodeCall& node) { return normalised(node, softmax); });
  ops.add({"LogSoftmax", 1, {1, 1}, "axis"},
          [](const NodeCall& node) { return normalised(node, log_softmax); });
  ops.add({"Hardmax", 1, {1, 1}, "axis"},
          [](const NodeCall& node) { return normalised(node, hardmax); });
  ops.add({"CumSum", 11, {2, 2}, "exclusive reverse"}, [](const NodeCall& node) {
    return running_sum(node.tensor(0), node.integer(1), node.flag("exclusive"),
                       node.flag("reverse"));
  });
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
