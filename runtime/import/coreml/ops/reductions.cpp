// Reductions, running sums, sorting and classifying.

#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>
#include <tegula/sorting.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/top_k.hpp"
#include "import/coreml/ops/settings.hpp"

namespace tegula::import::coreml {
namespace {

using Over = const ReduceOptions&;

void add_reduction(OpList& ops, std::string_view name, Tensor (*reduce)(Tensor, Over)) {
  ops.add({name, 15, one_operand, "axes keep_dims"}, [reduce](const NodeCall& node) {
    const Tensor x = node.tensor(0);
    const Axes axes = node.has("axes") ? Axes(node.integers("axes")) : Axes();
    return astype(reduce(x, {axes, node.flag("keep_dims")}), x.dtype());
  });
}

void add_position(OpList& ops, std::string_view name,
                  Tensor (*find)(Tensor, const PositionOptions&)) {
  ops.add({name, 15, one_operand, "axis keep_dims output_dtype"}, [find](const NodeCall& node) {
    return astype(find(node.tensor(0), {node.integer("axis", -1), node.flag("keep_dims")}),
                  dtype_setting(node, "output_dtype", "int32"));
  });
}

Tensor log_sum_exp(Tensor x, Over over) {
  Tensor largest = max(x, {over.axis, true});
  largest = where(isfinite(largest), largest, 0);
  const Tensor total = sum(exp(std::move(x) - largest), over);
  return log(total) + reshape(std::move(largest), total.shape());
}

Tensor cumsum_op(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Index axis = axis_in(node, x, node.integer("axis", 0));
  return running_sum(x, axis, node.flag("exclusive"), node.flag("reverse"));
}

Results topk_op(const NodeCall& node) {
  const TopK top = top_k(node.tensor(0), node.integer("k", 1), node.integer("axis", -1),
                         !node.flag("ascending"));
  return {top.values, astype(top.indices, dtype_setting(node, "output_indices_dtype", "int32"))};
}

/// The likeliest class, and the probabilities. Classes that have `names` go by their positions.
Results classify_op(const NodeCall& node) {
  const Tensor probabilities = node.tensor("probabilities");
  const bool has_names = node.has("names");
  const Index count =
      has_names ? std::ssize(node.texts("names", {})) : node.tensor("labels").size();
  if (count == 0 || probabilities.size() % count != 0) {
    refuse("probabilities of shape {} do not fit {} classes", to_string(probabilities.shape()),
           count);
  }
  const Tensor best = argmax(reshape(probabilities, {-1, count}), {1});
  return {has_names ? best : take(node.tensor("labels"), best), probabilities};
}

void list_ops(OpList& ops) {
  add_reduction(ops, "reduce_l1_norm",
                [](Tensor x, Over over) { return sum(abs(std::move(x)), over); });
  add_reduction(ops, "reduce_l2_norm",
                [](Tensor x, Over over) { return sqrt(sum(square(std::move(x)), over)); });
  add_reduction(ops, "reduce_log_sum",
                [](Tensor x, Over over) { return log(sum(std::move(x), over)); });
  add_reduction(ops, "reduce_log_sum_exp", log_sum_exp);
  add_reduction(ops, "reduce_max", max);
  add_reduction(ops, "reduce_mean", mean);
  add_reduction(ops, "reduce_min", min);
  add_reduction(ops, "reduce_prod", prod);
  add_reduction(ops, "reduce_sum", sum);
  add_reduction(ops, "reduce_sum_square",
                [](Tensor x, Over over) { return sum(square(std::move(x)), over); });
  add_position(ops, "reduce_argmax", argmax);
  add_position(ops, "reduce_argmin", argmin);
  ops.add({"argsort", 15, one_operand, "axis ascending"}, [](const NodeCall& node) {
    return astype(argsort(node.tensor(0), {node.integer("axis", -1), !node.flag("ascending")}),
                  DType::int32);
  });
  ops.add({"classify", 15, no_operand, "probabilities names labels", "gives arrays"}, classify_op);
  ops.add({"cumsum", 15, one_operand, "axis exclusive reverse"}, cumsum_op);
  ops.add({"topk", 15, one_operand, "k axis ascending sort return_indices output_indices_dtype"},
          topk_op);
}

const OpFamily family{"coreml", list_ops};

}  // namespace
}  // namespace tegula::import::coreml
