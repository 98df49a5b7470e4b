#include "graph/window.hpp"

#include "graph/graph.hpp"

namespace tegula {

std::vector<NodePtr> Window::rebuild(Node& node, const std::function<Tensor()>& build) {
  std::vector<NodePtr> added = node.graph->capture(node.step->origin, build);
  node.step = added.back()->step;
  node.inputs = added.back()->inputs;
  if (!added.back()->is_recipe()) node.recipe = {};
  added.pop_back();
  return added;
}

void Window::find_held() {
  for (const NodePtr& node : nodes) node->readers = 0;
  for (const NodePtr& node : nodes) {
    for (const NodePtr& input : node->inputs) ++input->readers;
  }
  // The window's own pointer is the one beyond those of its readers.
  for (const NodePtr& node : nodes) node->held = node.use_count() > node->readers + 1;
}

void Window::drop_dead() {
  for (const NodePtr& node : nodes) node->readers = 0;
  for (std::size_t i = nodes.size(); i-- > 0;) {
    Node& node = *nodes[i];
    if (!node.held && node.readers == 0) {
      nodes[i].reset();
      continue;
    }
    for (const NodePtr& input : node.inputs) {
      ++input->readers;
      input->held = input->held || (node.held && node.is_recipe());
    }
  }
  std::erase(nodes, nullptr);
}

void Window::optimise(const std::vector<Pass>& passes) {
  find_held();
  drop_dead();
  for (const Pass pass : passes) {
    pass(*this);
    drop_dead();
  }
}

}  // namespace tegula
