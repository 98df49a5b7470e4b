#include "graph/trace.hpp"

#include <algorithm>
#include <unordered_map>

#include "graph/window_cut.hpp"

namespace tegula {
namespace {

Index read_until_done(const StepView& /*view*/, std::size_t /*operand*/, Index /*tile*/) {
  return many_reads;
}

const Op run{"run", OpKind::compute, nullptr, read_until_done};
const Op result{"result", OpKind::compute, nullptr};
const Op stand_in{"feed", OpKind::compute, nullptr};

}  // namespace

Trace::Trace(const std::vector<NodePtr>& stand_ins, const std::vector<NodePtr>& nodes,
             const std::vector<NodePtr>& results)
    : input_count(stand_ins.size()), first_constant(stand_ins.size()) {
  std::unordered_map<ValueId, std::size_t> positions;
  std::vector<Index> depths;
  const auto add = [&](const Node& node) {
    TracedValue value{node.step, {}, node.is_recipe()};
    Index depth = 0;
    for (const NodePtr& input : node.inputs) {
      value.inputs.push_back(positions.at(input->id));
      depth = std::max(depth, depths[value.inputs.back()] + 1);
    }
    value.is_milestone = depth >= window_weight && !value.is_recipe;
    depths.push_back(value.is_milestone ? 0 : depth);
    positions.emplace(node.id, values.size());
    values.push_back(std::move(value));
  };
  for (const NodePtr& node : stand_ins) add(*node);
  for (const NodePtr& node : nodes) {
    if (node->step->op != &stand_in) add(*node);
  }
  for (const NodePtr& node : results) outputs.push_back(positions.at(node->id));
}

const Op& run_op() { return run; }
const Op& result_op() { return result; }
const Op& stand_in_op() { return stand_in; }

const Trace& trace_of(const Step& step) {
  return *static_cast<const Trace*>(step.attributes.resource.get());
}

}  // namespace tegula
