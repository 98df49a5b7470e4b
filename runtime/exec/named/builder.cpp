#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/gradients.hpp>

#include "base/fail.hpp"
#include "exec/definition.hpp"
#include "exec/named/blueprint.hpp"
#include "graph/build.hpp"
#include "graph/graph.hpp"

namespace tegula {
namespace named {

const NodeEntry& node_named(const std::vector<NodeEntry>& nodes, const std::string& name) {
  if (const NodeEntry* found = exec::find_named(nodes, name)) return *found;
  const std::vector<std::string> names = exec::names_of(nodes);
  refuse("the graph has no node '{}'{}", name, suggestion(name, {names.begin(), names.end()}));
}

SlotNumber Draft::add_state(std::string label, Tensor first) {
  const NodePtr stand_in = tracer.add_input(first.dtype(), default_grid(first.shape()));
  slots.push_back({{std::move(label), true}, TensorAccess::wrap(stand_in), std::move(first)});
  return slots.size() - 1;
}

SlotNumber Draft::add_computed(std::string label, Tensor value) {
  slots.push_back({{std::move(label), false}, std::move(value)});
  return slots.size() - 1;
}

}  // namespace named

namespace {

using named::Draft;
using named::NodeEntry;
using Kind = NodeEntry::Kind;

void require_usable(const std::string& name, const Tensor& value) {
  Graph::current().require_own(*TensorAccess::node(value), name);
  if (value.dtype() == DType::object) refuse("'{}': a graph cannot hold an object", name);
}

NodeEntry& add_entry(Draft& draft, const std::string& name, Kind kind) {
  if (name.empty()) refuse("a node's name is empty");
  if (exec::find_named(draft.nodes, name) != nullptr) refuse("the graph has a '{}' already", name);
  return draft.nodes.emplace_back(NodeEntry{name, kind});
}

NodeEntry& entry_named(Draft& draft, const std::string& name) {
  return draft
      .nodes[static_cast<std::size_t>(&named::node_named(draft.nodes, name) - draft.nodes.data())];
}

Tensor add_source(Draft& draft, const std::string& name, Kind kind, Tensor first) {
  NodeEntry& entry = add_entry(draft, name, kind);
  entry.values = draft.add_state(name, std::move(first));
  Tensor& handle = draft.slots.back().handle;
  if (is_floating(handle.dtype())) handle = track(handle);
  return draft.handles.emplace_back(handle);
}

}  // namespace

Tensor GraphBuilder::input(const std::string& name, const Shape& shape, DType dtype) {
  return add_source(state_.draft, name, Kind::input, zeros(shape, {.dtype = dtype}));
}

Tensor GraphBuilder::weight(const std::string& name, Tensor first) {
  Draft& draft = state_.draft;
  require_usable(name, first);
  if (!is_floating(first.dtype())) {
    refuse("the weight '{}' holds {}, which has no gradients", name, name_of(first.dtype()));
  }
  Tensor handle = add_source(draft, name, Kind::weight, std::move(first));
  draft.nodes.back().gradients =
      draft.add_state(name + ".gradients", zeros(handle.shape(), {.dtype = handle.dtype()}));
  return handle;
}

Tensor GraphBuilder::node(const std::string& name, Tensor value) {
  require_usable(name, value);
  add_entry(state_.draft, name, Kind::computed);
  return state_.draft.handles.emplace_back(std::move(value));
}

void GraphBuilder::keep(const std::string& name) {
  Draft& draft = state_.draft;
  NodeEntry& entry = entry_named(draft, name);
  entry.is_kept = true;
  if (entry.values) return;
  const auto position = static_cast<std::size_t>(&entry - draft.nodes.data());
  entry.values = draft.add_computed(name, draft.handles[position]);
}

Tensor GraphBuilder::ancillary(const std::string& node, const std::string& name, Tensor value) {
  Draft& draft = state_.draft;
  NodeEntry& entry = entry_named(draft, node);
  const std::string label = node + "." + name;
  require_usable(label, value);
  if (entry.ancillaries.contains(name)) refuse("'{}' has an ancillary '{}' already", node, name);
  entry.ancillaries[name] = entry.kind == Kind::weight
                                ? draft.add_state(label, std::move(value))
                                : draft.add_computed(label, std::move(value));
  return draft.slots.back().handle;
}

Tensor GraphBuilder::gradients(const std::string& weight) {
  const NodeEntry& entry = named::node_named(state_.draft.nodes, weight);
  if (entry.kind != Kind::weight) refuse("gradients: '{}' is no weight", weight);
  return state_.draft.slots[*entry.gradients].handle;
}

void GraphBuilder::loss(Tensor value, const std::string& name) {
  Draft& draft = state_.draft;
  if (!draft.loss_name.empty()) refuse("the graph has the loss '{}' already", draft.loss_name);
  if (value.size() != 1 || !is_floating(value.dtype())) {
    refuse("the loss must be one floating number, such as a sum or a mean, not {}",
           exec::type_text(value.dtype(), value.shape()));
  }
  node(name, value);
  draft.nodes.back().values = draft.add_computed(name, std::move(value));
  draft.loss_name = name;
}

void GraphBuilder::function(const std::string& name, std::vector<Assignment> assignments) {
  Draft& draft = state_.draft;
  const auto is_it = [&name](const auto& function) { return function.first == name; };
  if (name == "forward" || name == "backward" || name == "zero_grads" ||
      std::any_of(draft.functions.begin(), draft.functions.end(), is_it)) {
    refuse("the graph has a function '{}' already", name);
  }
  for (std::size_t i = 0; i < assignments.size(); ++i) {
    const Assignment& assignment = assignments[i];
    require_usable(name, assignment.value);
    const NodePtr& to = TensorAccess::node(assignment.to);
    const auto slot =
        std::find_if(draft.slots.begin(), draft.slots.end(),
                     [&to](const auto& other) { return TensorAccess::node(other.handle) == to; });
    if (slot == draft.slots.end()) {
      refuse(
          "{}: assignment {} is not to an input, a weight, a weight's gradients, an ancillary or a "
          "kept node",
          name, i);
    }
    if (assignment.value.dtype() != assignment.to.dtype() ||
        assignment.value.shape() != assignment.to.shape()) {
      refuse("{}: '{}' holds {}, not {}", name, slot->entry.label,
             exec::type_text(assignment.to.dtype(), assignment.to.shape()),
             exec::type_text(assignment.value.dtype(), assignment.value.shape()));
    }
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (TensorAccess::node(assignments[earlier].to) != to) continue;
      refuse("{}: '{}' is assigned twice", name, slot->entry.label);
    }
  }
  draft.functions.emplace_back(name, std::move(assignments));
}

}  // namespace tegula
