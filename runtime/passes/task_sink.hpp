#pragma once

#include <functional>
#include <memory>
#include <span>

#include "graph/task_builder.hpp"

namespace tegula {

/// One task, as a tiling rule gives it.
struct TaskRequest {
  ValueId value;
  const std::shared_ptr<const Step>& step;
  Index tile;
  KernelId kernel;
  WordSpan arguments;
  std::span<const Tile> inputs;
  std::span<const Index> output_bytes;
  const TaskHints& hints;
};

struct TiledValue;

/// One run of a compiled function.
struct RunRequest {
  const TiledValue& run;
  /// A tile of one of its operands, made now if need be.
  std::function<Tile(std::size_t operand, Index tile)> read;
};

/// Takes the tiler's tasks, in an order in which they could run one by one.
class TaskSink {
 public:
  /// Returns when another task may come. The rule that calls it is suspended until then.
  virtual void wait_for_room() = 0;
  virtual void take(const TaskRequest& task, std::span<Tile> outputs) = 0;
  virtual void move_to(const Tile& tile, Rank rank) = 0;
  virtual Rank owner_of(const Grid& grid, Index tile) const = 0;
  virtual RankLayout layout_of(const Grid& grid) const = 0;

  /// Calls `start`, and counts the tasks that it emits as those of the run, whoever asked for it.
  virtual void on_behalf_of(ValueId run, const std::function<void()>& start) = 0;
  /// Takes a whole run, and gives a block for each of its outputs. False if it is to be tiled.
  virtual bool launch(const RunRequest& run, Tiles& blocks) = 0;
  /// One tile of such a block.
  virtual Tile borrow(const Tile& block, Index tile) = 0;

 protected:
  ~TaskSink() = default;
};

}  // namespace tegula
