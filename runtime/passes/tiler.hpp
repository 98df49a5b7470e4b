#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <vector>

#include "passes/task_sink.hpp"
#include "passes/tiled_value.hpp"

namespace tegula {

/// Turns values into tasks, one tile at a time, depth first from whatever is demanded. It decides
/// when a tile can be read no more, and caches the tiles of recipes.
///
/// While `make` is suspended in the sink, only `fail`, `fail_unfinished`, `drop_cached_tile` and
/// `progress` may be called.
class Tiler {
 public:
  explicit Tiler(TaskSink& sink) : sink_(sink) {}

  /// Its inputs must have been added.
  void add(NewValue added);
  /// Adds a result of no run, whose tiles are those of `block`.
  void add_block(ValueId id, std::shared_ptr<const Step> result, Tile block);
  /// No later value will read it.
  void free(ValueId id);

  /// Keeps a value alive until `end_demand`.
  TiledValue& begin_demand(ValueId id);
  void end_demand(TiledValue& value);
  /// Emits the tasks for one tile, unless they have been. Returns what kept it from that.
  FailurePtr make(TiledValue& value, Index tile);

  /// A tile that has been made, of a value that is held and no recipe.
  Tile held_tile(ValueId id, Index tile) const;

  /// Emits no more tasks for the value, nor for those that need it.
  void fail(ValueId id, const FailurePtr& failure);
  void fail_unfinished(const FailurePtr& failure);
  /// Lets go of what failed values hold.
  void clear_failed();

  /// Drops the recipe tile that was read longest ago. False if there is none.
  bool drop_cached_tile();

  struct Progress {
    Index made = 0;
    Index known = 0;
  };
  /// Tiles of all values so far.
  Progress progress() const { return progress_; }
  std::size_t value_count() const { return values_.size(); }

 private:
  class Rule;
  /// Unwinds the rules that wait on a failed value.
  struct RuleStopped {
    FailurePtr failure;
  };

  static void stop_if_failed(const TiledValue& value) {
    if (value.failure) throw RuleStopped{value.failure};
  }
  /// Makes a value a reader of its inputs.
  void attach(TiledValue& value);

  Tile read(TiledValue& reader, std::size_t operand, Index tile);
  Tile run_rule(TiledValue& value, Index tile);
  /// `reads_done` of its reads have happened already.
  void store(TiledValue& value, Index tile, const Tile& planned, Index reads_done);
  void note_made(TiledValue& value, Index tile);
  void erase_tile(TiledValue& value, Index tile);
  void drop_tiles(TiledValue& value, bool only_spent);
  /// Ends a value's reading of its inputs, and queues them for `review`.
  void detach(TiledValue& value);
  /// Frees what the queued values no longer need, and the values that nothing needs.
  void review();

  // tiler_runs.cpp
  void start_run_of(TiledValue& result);
  void start_run(TiledValue& run);
  void tile_run(TiledValue& run);
  Tile make_result(TiledValue& result, Index tile);

  TaskSink& sink_;
  /// The values inside a run that is tiled have ids far above the graph's.
  ValueId last_inner_id_{std::uint64_t{1} << 62U};
  tsl::robin_map<ValueId, std::unique_ptr<TiledValue>, SpreadHash> values_;
  TiledValue::Cache cache_;
  std::vector<ValueId> to_review_;
  std::vector<ValueId> failed_;
  Words arguments_;
  Progress progress_;
};

}  // namespace tegula
