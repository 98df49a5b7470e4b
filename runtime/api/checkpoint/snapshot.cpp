#include "api/checkpoint/snapshot.hpp"

#include <unordered_set>

#include "graph/history.hpp"

namespace tegula::checkpoint {
namespace {

void visit_tensors(Dynamic& value, const std::string& name,
                   const std::function<void(const std::string&, Tensor&)>& visit) {
  if (auto* sequence = value.as<Sequence>()) {
    for (Dynamic& item : sequence->items) visit_tensors(item, name, visit);
  } else if (auto* tensor = value.as<Tensor>()) {
    visit(name, *tensor);
  }
}

void add_node(const Node& node, std::unordered_set<const Node*>& seen, Footprint& footprint) {
  if (!seen.insert(&node).second) return;
  if (node.is_recipe()) {
    for (const NodePtr& input : node.inputs) add_node(*input, seen, footprint);
    return;
  }
  // Values that never exist whole may be of any size, and their sum must not overflow.
  constexpr Index most = Index{1} << 61;
  const Index bytes = std::min(node.step->bytes(), most - footprint.bytes);
  footprint.bytes += bytes;
  if (!node.submitted) footprint.pending_bytes += bytes;
}

}  // namespace

void for_each_tensor(Snapshot& snapshot,
                     const std::function<void(const std::string&, Tensor&)>& visit) {
  for (auto& [name, value] : snapshot.values) visit_tensors(value, name, visit);
  visit_tensors(snapshot.place, "loop", visit);
}

bool has_past(const Tensor& tensor) {
  const auto& history = TensorAccess::history(tensor);
  return history && !history->record->is_source();
}

Footprint footprint_of(Snapshot& snapshot) {
  Footprint footprint;
  std::unordered_set<const Node*> seen;
  for_each_tensor(snapshot, [&](const std::string& /*name*/, const Tensor& tensor) {
    if (tensor.has_value()) add_node(*TensorAccess::node(tensor), seen, footprint);
    footprint.can_be_saved = footprint.can_be_saved && !has_past(tensor);
  });
  return footprint;
}

}  // namespace tegula::checkpoint
