#pragma once

#include <map>
#include <vector>

#include "graph/task_builder.hpp"
#include "kernels/generators.hpp"

// What the tiling rules of factorisations and triangular systems share.

namespace tegula {

/// All later work waits on the next panel, so it and the column that becomes it go first.
constexpr int next_column_importance = 1;
constexpr int panel_importance = 2;

inline double volume(Index a, Index b, Index c) {
  return static_cast<double>(a) * static_cast<double>(b) * static_cast<double>(c);
}

/// For a matrix in square tiles, of which each on or below the diagonal is read once.
inline Index read_lower_triangle(const StepView& view, std::size_t operand, Index tile) {
  const Index count = view.operand(operand).grid.counts()[1];
  return tile / count >= tile % count ? 1 : 0;
}

/// The tiles of an operand as an algorithm overwrites them. Each is read when it is first needed.
class WorkingTiles {
 public:
  Tile& at(TaskBuilder& tasks, std::size_t operand, Index tile) {
    tiles_.resize(static_cast<std::size_t>(tasks.operand(operand).grid.tile_count()));
    Tile& slot = tiles_[static_cast<std::size_t>(tile)];
    if (!slot) slot = tasks.input(operand, tile);
    return slot;
  }

 private:
  std::vector<Tile> tiles_;
};

/// The empty half of a triangular matrix, which takes a few tiles on each rank.
class ZeroTiles {
 public:
  Tile at(TaskBuilder& tasks, Index tile) {
    const Index bytes = tasks.step().bytes_of(tile);
    Tile& zeros = made_[{tasks.owner_of(tile), bytes}];
    if (!zeros) zeros = tasks.run(WholeRamp{size_of(tasks.step().dtype), 0, 0}, {}, bytes);
    return zeros;
  }

 private:
  std::map<std::pair<Rank, Index>, Tile> made_;
};

}  // namespace tegula
