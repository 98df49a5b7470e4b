#include "exec/witness.hpp"

#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/host_copy.hpp"

namespace tegula::exec {
namespace {

/// A chain of tasks that do nothing, each where its tile is.
Tile tile_witness(TaskBuilder& tasks, Index /*tile*/) {
  const Shape none{0};
  const auto pass = [&](const Tiles& inputs) {
    return tasks.run(HostCopy{!inputs.empty(), 1, none, 0, none, 0, none}, inputs, 0,
                     {.follow_inputs = true});
  };
  Tiles chain;
  for (std::size_t operand = 0; operand < tasks.operand_count(); ++operand) {
    for (Index tile = 0; tile < tasks.operand(operand).grid.tile_count(); ++tile) {
      chain.push_back(tasks.input(operand, tile));
      chain.assign(1, pass(chain));
    }
  }
  return chain.empty() ? pass(chain) : chain.front();
}

const Op witness_op{"witness", OpKind::compute, tile_witness};

}  // namespace

Tensor witness(const std::vector<Tensor>& values) {
  std::vector<NodePtr> nodes;
  nodes.reserve(values.size());
  for (const Tensor& value : values) nodes.push_back(TensorAccess::node(value));
  return add_node({&witness_op, DType::uint8, Grid({0}, {1})}, std::move(nodes));
}

}  // namespace tegula::exec
