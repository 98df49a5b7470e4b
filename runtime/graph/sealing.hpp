#pragma once

#include "graph/window.hpp"

// Chain order changes rounding, so what it sees at once must depend on the program alone, and not
// on when a checkpoint hands work on. It therefore runs apart from the other passes, when nodes are
// *sealed*: as they leave in a window, or earlier where the program says so. Sealed nodes can be
// handed on at any moment with no effect on any bit.

namespace tegula {

/// Marks the pass that changes rounding. It gets the unsealed nodes, dead ones included.
struct Reordering {
  Reordering(Pass reorder, bool (*can_reorder)(const Node&));

  Pass pass;
  /// Whether the pass cares about a node.
  bool (*concerns)(const Node&);
};

/// Takes that pass out of `passes`. Null if it is not there.
const Reordering* take_reordering(std::vector<Pass>& passes);

}  // namespace tegula
