#pragma once

#include <tsl/robin_map.h>

#include <any>
#include <list>
#include <optional>

#include "graph/submission.hpp"
#include "graph/task_builder.hpp"
#include "graph/trace.hpp"
#include "passes/tile_set.hpp"

namespace tegula {

/// A value while the tiler knows it. Only tiles that can still be read take room.
struct TiledValue final : StepView {
  struct Reader {
    TiledValue* value;
    std::size_t operand;
  };
  using Cache = std::list<std::pair<TiledValue*, Index>>;
  struct Slot {
    Tile tile;
    Index reads_left = 0;
    /// Where the tile stands in the cache, if the value is recomputable.
    std::optional<Cache::iterator> cached{};
  };

  const Step& step() const override { return *how; }
  std::size_t operand_count() const override { return inputs.size(); }
  const Step& operand(std::size_t index) const override { return *inputs[index]->how; }

  bool is_whole() const { return made.size() == how->grid.tile_count(); }
  /// Whether a reader's reads are counted. One that may compute again pins the tiles instead.
  bool counts_reads_of(const TiledValue& reader) const {
    return recomputable || !reader.recomputable;
  }

  ValueId id{};
  std::shared_ptr<const Step> how;
  /// Emptied once the value needs them no more.
  boost::container::small_vector<TiledValue*, 3> inputs;
  boost::container::small_vector<Reader, 2> readers;
  tsl::robin_map<Index, Slot, SpreadHash> tiles;
  TileSet made;
  std::any state;
  /// For a result of a run that was launched: all its tiles, which have no records until read.
  Tile block;
  FailurePtr failure;
  /// For a value inside a run.
  ShardRanks shards{};
  int demands = 0;
  int pinning_readers = 0;
  bool held = false;
  bool recomputable = false;
  /// A result of a run that has not started.
  bool awaits_run = false;
};

}  // namespace tegula
