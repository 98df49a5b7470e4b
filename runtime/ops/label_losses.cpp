#include "ops/label_losses.hpp"

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "graph/build.hpp"
#include "kernels/scatter.hpp"
#include "ops/fused_function.hpp"
#include "ops/gradient.hpp"
#include "ops/layout.hpp"
#include "ops/rows.hpp"

namespace tegula {
namespace {

/// The losses, or with their gradient as a third operand, that of the logits.
Tile tile_losses(TaskBuilder& tasks, Index tile) {
  Tiles inputs;
  for (std::size_t i = 0; i < tasks.operand_count(); ++i) inputs.push_back(tasks.input(i, tile));
  const Rows rows = rows_of(tasks.operand(0), tile);
  constexpr double flops_per_exponential = 20;
  return tasks.run(LabelLosses{rows}, inputs, tasks.step().bytes_of(tile),
                   {.flops = flops_per_exponential * static_cast<double>(rows.count * rows.width),
                    .reuse = inputs.size() > 2 ? 0 : -1,
                    .scratch = (rows.width + 2 * exponential_batch) * size_of(rows.dtype)});
}

Tile tile_marks(TaskBuilder& tasks, Index tile) {
  const Grid& grid = tasks.step().grid;
  const std::size_t axis = class_axis(grid.shape());
  const Coords coords = grid.coords_of(tile);
  const MarkLabels mark{layout_along(grid, tile, axis), grid.start(axis, coords[axis]),
                        grid.shape()[axis]};
  return tasks.run(mark, {tasks.input(0, tile_at(tasks.operand(0).grid, coords, axis, 0))},
                   tasks.step().bytes_of(tile));
}

/// One op does whatever reads labels, since errors carry its name.
Tile tile_labelled(TaskBuilder& tasks, Index tile) {
  return tasks.operand_count() == 1 ? tile_marks(tasks, tile) : tile_losses(tasks, tile);
}

const Op labelled_op{"cross_entropy", OpKind::cheap, tile_labelled, read_by_broadcast};

/// True at each row's label, in the grid of the logits.
Tensor label_marks(Tensor labels, const Grid& grid) {
  const std::size_t axis = class_axis(grid.shape());
  Shape tile = grid.tile();
  tile[axis] = 1;
  labels = expand_dims(astype(std::move(labels), DType::int64), {static_cast<Index>(axis)});
  return make_node({&labelled_op, DType::boolean, grid}, retile(std::move(labels), tile));
}

/// For any cuts. It starts as `softmax` does, so that its gradient shares that work.
Tensor loss_by_marks(Tensor logits, Tensor labels) {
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

Tensor composed(std::vector<Tensor> inputs, const Words& /*settings*/) {
  Tensor marks = label_marks(std::move(inputs[1]), grid_of(inputs[0]));
  return -sum(where(std::move(marks), log_softmax(std::move(inputs[0])), 0), {.axis = 1});
}

Tensor value(std::vector<Tensor> inputs, const Words& /*settings*/) {
  Step step{&labelled_op, inputs[0].dtype(), grid_of(inputs[1])};
  return make_node(std::move(step), std::move(inputs));
}

std::vector<Tensor> gradients(std::vector<Tensor> inputs, Tensor gradient,
                              const Words& /*settings*/) {
  Step step{&labelled_op, inputs[0].dtype(), grid_of(inputs[0])};
  inputs.push_back(retile(std::move(gradient), inputs[1].tile_shape()));
  return {make_node(std::move(step), std::move(inputs))};
}

const FusedFunction losses{composed, value, gradients};

}  // namespace

Tensor loss_at_labels(Tensor logits, Tensor labels) {
  if (logits.ndim() != 2 || logits.size() == 0 || grid_of(logits).counts()[1] > 1) {
    return loss_by_marks(std::move(logits), std::move(labels));
  }
  labels = retile(astype(std::move(labels), DType::int64), {logits.tile_shape()[0]});
  std::vector<Tensor> inputs;
  inputs.push_back(std::move(logits));
  inputs.push_back(std::move(labels));
  return mean(losses(std::move(inputs), {}));
}

}  // namespace tegula
