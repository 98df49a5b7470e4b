#include "graph/tracer.hpp"

#include "graph/graph.hpp"

namespace tegula {

Tracer::Tracer(Graph& graph)
    : graph_(graph), outer_(std::exchange(graph.tracer_, this)), last_outside_(graph.last_id_) {}

Tracer::~Tracer() {
  graph_.tracer_ = outer_;
  // Cut apart first, since a long chain would otherwise be freed by recursion.
  for (const NodePtr& node : window_.nodes) node->inputs.clear();
  for (const auto& made : made_) {
    if (const NodePtr node = made.lock()) node->graph = nullptr;
  }
}

void Tracer::add(const NodePtr& node) {
  window_.nodes.push_back(node);
  made_.push_back(node);
}

NodePtr Tracer::add_input(DType dtype, const Grid& grid) {
  // The position keeps stand-ins of one type from being shared.
  return stand_ins_.emplace_back(
      graph_.add({&stand_in_op(), dtype, grid, {packed(stand_ins_.size())}}, {}));
}

NodePtr Tracer::adopt(const NodePtr& node) {
  if (node->id > last_outside_) return node;
  NodePtr& stand_in = adopted_[node->id];
  if (!stand_in) {
    stand_in = add_input(node->step->dtype, node->step->grid);
    constants_.push_back(node);
    originals_.emplace(stand_in->id, node);
  }
  return stand_in;
}

Trace Tracer::finish(const std::vector<NodePtr>& results, const std::vector<Pass>& passes) {
  window_.optimise(passes);
  Trace trace(stand_ins_, window_.nodes, results);
  trace.first_constant -= constants_.size();
  return trace;
}

Tracer::Pause::Pause(Graph& graph)
    : graph_(graph), innermost_(std::exchange(graph.tracer_, nullptr)) {}

Tracer::Pause::~Pause() { graph_.tracer_ = innermost_; }

bool Tracer::Pause::is_traced(const Node& node) const {
  for (const Tracer* tracer = innermost_; tracer != nullptr; tracer = tracer->outer_) {
    if (node.id > tracer->last_outside_) return true;
  }
  return false;
}

NodePtr Tracer::Pause::constant_behind(const Node& node) const {
  for (const Tracer* tracer = innermost_; tracer != nullptr; tracer = tracer->outer_) {
    const auto found = tracer->originals_.find(node.id);
    if (found != tracer->originals_.end()) return found->second;
  }
  return nullptr;
}

}  // namespace tegula
