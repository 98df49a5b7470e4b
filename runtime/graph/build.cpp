#include "graph/build.hpp"

#include "graph/graph.hpp"

namespace tegula {

Tensor add_node(Step step, std::vector<NodePtr> inputs) {
  return TensorAccess::wrap(Graph::current().add(std::move(step), std::move(inputs)));
}

std::optional<Index> tile_option() { return Graph::current().settings().tile; }

Rank session_ranks() { return Graph::current().settings().ranks; }

Index session_capacity() { return Graph::current().settings().capacity; }

Grid default_grid(const Shape& shape) { return {shape, choose_tile(shape, tile_option())}; }

std::uint64_t next_seed() { return Graph::current().next_seed(); }

void set_origin(Origin origin) { Graph::current().set_origin(origin); }

void add_effect(Tensor work, std::unique_ptr<Effect> effect) {
  Graph::current().add_effect(TensorAccess::take(std::move(work)), std::move(effect));
}

void wait_for_effects() { Graph::current().wait_for_effects(); }

}  // namespace tegula
