#pragma once

#include <functional>
#include <vector>

#include "graph/node.hpp"

namespace tegula {

struct Window;

/// Rewrites the nodes of a window. When it starts, the window has no dead node, and `held` and
/// `readers` are up to date; it need not keep them so. A pass that changes rounding must not look
/// at `held`.
using Pass = void (*)(Window& window);

/// Nodes that go to the manager together. An input outside the window is `submitted`.
struct Window {
  /// Inputs come before their readers.
  std::vector<NodePtr> nodes;

  /// Has `node` made in another way, which `build` writes with ordinary tensor calls; its last node
  /// has the type and grid of `node`. Returns the others, to be put before `node`.
  static std::vector<NodePtr> rebuild(Node& node, const std::function<Tensor()>& build);

  /// Sets `held` on the nodes to which something outside the window points.
  void find_held();
  /// Removes the nodes that nothing held needs, counts `readers`, and marks what held recipes
  /// remember as held too.
  void drop_dead();
  /// Drops the dead nodes, and runs the passes over the others.
  void optimise(const std::vector<Pass>& passes);
};

}  // namespace tegula
