#pragma once

#include "base/grid.hpp"
#include "graph/task_builder.hpp"

// Files that are read or written from front to back go in strips: tiles that are each one run of
// the row-major order.

namespace tegula {

/// Strips from which `grid`'s tiles are quickly made, and the other way round. They are the same
/// tiles where those are strips already. With `whole_rows` the last axis is never cut.
Grid strips_for(const Grid& grid, bool whole_rows = false);

/// How far a rule has come through its strips.
struct StripChain {
  Index next = 0;
  Index elements_before = 0;
  Tile link;  ///< What the last task left for the next.

  /// The link as a list of inputs, which is empty for the first task.
  Tiles take_link() { return link ? Tiles{std::exchange(link, {})} : Tiles{}; }
};

/// Makes the strips up to `tile` in order, whatever order they are asked for in.
Tile make_in_order(TaskBuilder& tasks, Index tile, Tile (*make_next)(TaskBuilder&, StripChain&));

}  // namespace tegula
