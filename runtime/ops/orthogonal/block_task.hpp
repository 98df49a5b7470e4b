#pragma once

#include <vector>

#include "graph/task_builder.hpp"
#include "kernels/blocks.hpp"

// Tasks on rectangular parts of tiles, from which the orthogonal factorisations are built.

namespace tegula {

/// A matrix inside a tile, which it holds.
struct TileBlock {
  Tile tile;
  Frame frame;

  TileBlock part(Index row, Index column, Index height, Index width) const {
    return {tile, frame.part(row, column, height, width)};
  }
  TileBlock row_part(Index row, Index height) const { return part(row, 0, height, frame.columns); }
  TileBlock transposed() const { return {tile, frame.transposed()}; }
};

/// Where a task runs, and how soon.
struct Site {
  /// By default near the inputs.
  Rank rank = no_rank;
  int importance = 0;

  TaskHints hints(double flops, Index scratch = 0, int reuse = -1) const {
    return {.flops = flops,
            .follow_inputs = rank == no_rank,
            .rank = rank,
            .reuse = reuse,
            .scratch = scratch,
            .importance = importance};
  }
};

/// The next panel, and whatever it waits for, goes before the rest of an update.
constexpr int urgent = 1;

/// What all tasks of one factorisation share.
struct Workshop {
  TaskBuilder& tasks;
  DType dtype;
  /// For placement alone.
  Index ranks;
};

/// Collects the steps of one `BlockSteps` task.
class BlockTask {
 public:
  explicit BlockTask(const Workshop& shop) : shop_(shop) {}

  /// Each gives the task's result: zeros, or the next version of the block's tile. Call one first.
  Frame fresh(Index rows, Index columns);
  Frame update(const TileBlock& block);
  /// Zeros that last as long as the task.
  Frame temporary(Index rows, Index columns);
  Frame read(const TileBlock& block);

  void add_step(const BlockStep& step);
  void copy(const Frame& to, const TileBlock& from) {
    add_step({BlockAction::copy, to, read(from)});
  }
  void add_product(const Frame& to, double factor, const Frame& a, const Frame& b) {
    add_step({BlockAction::product, to, a, b, factor});
  }

  /// Returns the block that `fresh` or `update` gave, in its new tile.
  TileBlock run(Site site);

 private:
  const Workshop& shop_;
  Tiles inputs_;
  Coords output_bytes_;
  Words steps_;
  Frame result_;
  bool updates_ = false;
  double flops_ = 0;
};

/// A sum of products that arise on several ranks. Term `i` joins chain `i` modulo a power of two
/// that follows from the count alone, so with cyclic owners a chain mostly stays on one rank.
class SumOfProducts {
 public:
  explicit SumOfProducts(Index terms);

  void add(const Workshop& shop, Index term, const TileBlock& a, const TileBlock& b, Site site);
  /// There must be a term.
  TileBlock finish(const Workshop& shop, Site site);

 private:
  std::vector<TileBlock> chains_;
};

}  // namespace tegula
