#include "graph/build.hpp"

#include "graph/call.hpp"
#include "graph/graph.hpp"
#include "graph/history.hpp"

namespace tegula {
namespace {

Tensor add_silently(Step step, std::vector<NodePtr> inputs) {
  // A window may be handed on, and the passes make calls of their own.
  const Listening silence(nullptr);
  return TensorAccess::wrap(Graph::current().add(std::move(step), std::move(inputs)));
}

}  // namespace

Tensor add_node(Step step, std::vector<NodePtr> inputs) {
  Tensor value = add_silently(std::move(step), std::move(inputs));
  Listening::report_node(value);
  return value;
}

Tensor make_node(Step step, std::vector<Tensor> inputs) {
  std::shared_ptr<Record> dead_end;
  if (is_tracked(inputs) && !Call::is_within_step()) {
    const std::string_view name = Call::innermost().empty() ? step.op->name : Call::innermost();
    dead_end = std::make_shared<Record>(name, nullptr, std::vector{recorded(inputs)});
  }
  std::vector<NodePtr> nodes;
  nodes.reserve(inputs.size());
  for (Tensor& input : inputs) nodes.push_back(TensorAccess::take(std::move(input)));
  Tensor value = add_silently(std::move(step), std::move(nodes));
  if (dead_end) attach(dead_end, {&value, 1});
  Listening::report_node(value);
  return value;
}

std::optional<Index> tile_option() { return Graph::current().settings().tile; }

Rank session_ranks() { return Graph::current().settings().ranks; }

Index session_capacity() { return Graph::current().settings().capacity; }

DeviceKind default_device() { return Graph::current().default_device(); }

DeviceKind device_for(const Tensor& a, const Tensor& b) {
  return Graph::current().device_for({TensorAccess::node(a), TensorAccess::node(b)});
}

TileSizes tile_sizes() { return tile_sizes_on(Graph::current().settings().device); }

Grid default_grid(const Shape& shape) {
  const GraphSettings& settings = Graph::current().settings();
  return {shape, choose_tile(shape, settings.tile, settings.device)};
}

std::uint64_t next_seed() { return Graph::current().next_seed(); }

void set_origin(Origin origin) { Graph::current().set_origin(origin); }

void add_effect(Tensor work, std::unique_ptr<Effect> effect) {
  const Listening silence(nullptr);
  Graph::current().add_effect(TensorAccess::take(std::move(work)), std::move(effect));
}

void wait_for_effects() { Graph::current().wait_for_effects(); }

}  // namespace tegula
