#pragma once

#include <vector>

#include "graph/node.hpp"

namespace tegula {

/// Nodes that go to the manager together. An input outside the window is `submitted`.
struct Window {
  /// Inputs come before their readers.
  std::vector<NodePtr> nodes;

  /// A new node for a pass to put into `nodes`, before `reader`. It is no recipe.
  static NodePtr helper_for(const Node& reader, Step step, std::vector<NodePtr> inputs);

  /// Sets `held` on the nodes to which something outside the window points.
  void find_held();
  /// Removes the nodes that nothing held needs, counts `readers`, and marks what held recipes
  /// remember as held too.
  void drop_dead();
};

}  // namespace tegula
