#include <tegula/elementwise.hpp>
#include <tegula/losses.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "kernels/scatter.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"
#include "ops/layout.hpp"
#include "ops/map.hpp"
#include "ops/promotion.hpp"

namespace tegula {
namespace {

std::size_t class_axis(const Shape& logits) { return logits.size() == 1 ? 0 : 1; }

Tile tile_marks(TaskBuilder& tasks, Index tile) {
  const Grid& grid = tasks.step().grid;
  const std::size_t axis = class_axis(grid.shape());
  const Coords coords = grid.coords_of(tile);
  const MarkLabels mark{layout_along(grid, tile, axis), grid.start(axis, coords[axis]),
                        grid.shape()[axis]};
  return tasks.run(mark, {tasks.input(0, tile_at(tasks.operand(0).grid, coords, axis, 0))},
                   tasks.step().bytes_of(tile));
}

const Op marks_op{"cross_entropy", OpKind::cheap, tile_marks, read_by_broadcast};

/// True at each row's label, in the grid of the logits.
Tensor label_marks(Tensor labels, const Grid& grid) {
  const std::size_t axis = class_axis(grid.shape());
  Shape tile = grid.tile();
  tile[axis] = 1;
  labels = expand_dims(astype(std::move(labels), DType::int64), {static_cast<Index>(axis)});
  return make_node({&marks_op, DType::boolean, grid}, retile(std::move(labels), tile));
}

/// It starts as `softmax` does, so that its gradient shares that work.
Tensor loss_at_labels(Tensor logits, Tensor labels) {
  const Call call("loss_at_labels", logits, labels);
  const ReduceOptions along{.axis = static_cast<Index>(class_axis(logits.shape())),
                            .keepdims = true};
  Tensor marks = label_marks(std::move(labels), grid_of(logits));
  Tensor peak = max(logits, along);
  Tensor total = sum(exp(logits - peak), along);
  Tensor shortfall = std::move(peak) - sum(where(std::move(marks), std::move(logits), 0), along);
  return call.returns(mean(log(std::move(total)) + std::move(shortfall)));
}

void loss_at_labels_gradient(Backward& step) {
  const Tensor labels = step.tensor(1);
  const Tensor marks = label_marks(labels, step.grid(0));
  const Tensor share = step.gradient() / labels.size();
  const auto axis = static_cast<Index>(class_axis(step.shape(0)));
  step.give(0, (softmax(step.tensor(0), {axis}) - marks) * share);
}

const Gradient loss_rule{"loss_at_labels", {{0, 1}}, loss_at_labels_gradient};

/// A masked class costs nothing if its probability is zero.
Tensor loss_over_probabilities(Tensor logits, Tensor probabilities) {
  const auto axis = static_cast<Index>(class_axis(logits.shape()));
  Tensor terms = log_softmax(std::move(logits), {axis});
  Tensor is_masked = isinf(terms);
  terms = where(std::move(is_masked) & (probabilities == 0), 0, std::move(terms));
  return mean(sum(-std::move(terms) * std::move(probabilities), {.axis = axis}));
}

void list_functions(FunctionList& list) {
  list.add("cross_entropy(logits, labels)",
           "The mean over rows of `-log_softmax(logits)` at each row's label. Floating `labels` in "
           "the shape of `logits` are probabilities.",
           {"cross_entropy(x, k[:, 0])", "cross_entropy(v, k[0, 0])",
            "cross_entropy(x, softmax(y))", "cross_entropy(t, k[:3, :5] % 4)"},
           cross_entropy);
}

const Family family{"Losses", list_functions};

}  // namespace

Tensor cross_entropy(Tensor logits, Tensor labels) {
  constexpr std::string_view name = "cross_entropy";
  const Call call(name, logits, labels);
  require_elements(name, logits, 1);
  const std::size_t axis = class_axis(logits.shape());
  if (logits.shape()[axis] == 0) {
    refuse("{}: logits of shape {} have no classes", name, to_string(logits.shape()));
  }
  Shape rows = logits.shape();
  rows.erase(rows.begin() + static_cast<Index>(axis));
  const bool are_probabilities = is_floating(labels.dtype()) && labels.shape() == logits.shape();
  if (!are_probabilities && !(is_integer(labels.dtype()) && labels.shape() == rows)) {
    refuse("{}: logits of shape {} need integer labels of shape {}, or probabilities, not {}", name,
           to_string(logits.shape()), to_string(rows), describe(labels));
  }
  DType dtype = floating_type(logits.dtype());
  if (are_probabilities) dtype = promote(dtype, labels.dtype());
  logits = astype(std::move(logits), working_type(dtype));
  const auto loss = are_probabilities ? loss_over_probabilities : loss_at_labels;
  return call.returns(astype(loss(std::move(logits), std::move(labels)), dtype));
}

}  // namespace tegula
