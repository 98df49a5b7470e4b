#include "passes/tiler.hpp"

#include <algorithm>

#include "base/error_origin.hpp"
#include "base/fail.hpp"
#include "graph/trace.hpp"

namespace tegula {
namespace {

Index reads_by(const TiledValue::Reader& reader, Index tile) {
  return reader.value->how->op->reads(*reader.value, reader.operand, tile);
}

Index add_reads(Index a, Index b) { return std::min(a + std::min(b, many_reads), many_reads); }

bool keeps_spent_tiles(const TiledValue& value) {
  return value.held || (!value.recomputable && value.pinning_readers > 0);
}

}  // namespace

/// One call of a tiling rule.
class Tiler::Rule final : public TaskBuilder {
 public:
  Rule(Tiler& tiler, TiledValue& value, Index tile) : tiler_(tiler), value_(value), tile_(tile) {}

  const Step& step() const override { return value_.step(); }
  std::size_t operand_count() const override { return value_.operand_count(); }
  const Step& operand(std::size_t index) const override { return value_.operand(index); }
  Tile input(std::size_t operand, Index tile) override {
    return tiler_.read(value_, operand, tile);
  }
  void set_output(Index tile, Tile planned) override { tiler_.store(value_, tile, planned, 0); }
  void move_to(const Tile& tile, Rank rank) override { tiler_.sink_.move_to(tile, rank); }
  Rank owner_of(Index tile) const override {
    const Rank rank = rank_of_shard(tile);
    return rank != no_rank ? rank : tiler_.sink_.owner_of(step().grid, tile);
  }

  RankLayout layout() const override { return tiler_.sink_.layout_of(step().grid); }

 private:
  /// `no_rank` unless the value is cut into shards. Few shards of many tiles are spread as usual.
  Rank rank_of_shard(Index tile) const {
    const auto [shards, first] = value_.shards;
    if (shards == 0) return no_rank;
    const Grid& grid = step().grid;
    const Index ranks = tiler_.sink_.layout_of(Grid()).rows;
    const bool leads = shards >= ranks && grid.ndim() > 0 && grid.counts()[0] == shards;
    if (!leads && grid.tile_count() != shards) return no_rank;
    return static_cast<Rank>((first + tile / (grid.tile_count() / shards)) % ranks);
  }

  Words& fresh_arguments() override {
    tiler_.sink_.wait_for_room();
    stop_if_failed(value_);
    tiler_.arguments_.clear();
    return tiler_.arguments_;
  }

  void emit(KernelId kernel, TileList inputs, std::span<const Index> bytes, std::span<Tile> outputs,
            const TaskHints& hints) override {
    const Index tile = hints.tile >= 0 ? hints.tile : tile_;
    TaskHints own = hints;
    if (own.rank == no_rank) own.rank = rank_of_shard(tile);
    tiler_.sink_.take({value_.id, value_.how, tile, kernel, tiler_.arguments_, inputs, bytes, own},
                      outputs);
  }

  std::any& any_state() override { return value_.state; }

  Tiler& tiler_;
  TiledValue& value_;
  Index tile_;
};

void Tiler::add(NewValue added) {
  auto owned = std::make_unique<TiledValue>();
  TiledValue& value = *owned;
  value.id = added.id;
  value.how = std::move(added.step);
  value.held = added.held;
  value.recomputable = added.is_recipe;
  for (const ValueId id : added.inputs) {
    TiledValue& input = *value.inputs.emplace_back(values_.at(id).get());
    // A recipe that nobody holds must not keep a large input from streaming.
    if (!value.held && !input.recomputable && !is_small_beside(input.how->bytes(), *value.how)) {
      value.recomputable = false;
    }
  }
  value.awaits_run = value.how->op == &result_op() && !value.inputs.empty();
  attach(value);
  progress_.known += value.how->grid.tile_count();
  values_.emplace(value.id, std::move(owned));
}

void Tiler::attach(TiledValue& value) {
  for (std::size_t operand = 0; operand < value.inputs.size(); ++operand) {
    TiledValue& input = *value.inputs[operand];
    const TiledValue::Reader& reader =
        input.readers.emplace_back(TiledValue::Reader{&value, operand});
    if (!input.counts_reads_of(value)) {
      ++input.pinning_readers;
      continue;
    }
    for (auto slot = input.tiles.begin(); slot != input.tiles.end(); ++slot) {
      Index& left = slot.value().reads_left;
      left = add_reads(std::max<Index>(left, 0), reads_by(reader, slot.key()));
    }
  }
}

void Tiler::free(ValueId id) {
  values_.at(id)->held = false;
  to_review_.push_back(id);
  review();
}

TiledValue& Tiler::begin_demand(ValueId id) {
  TiledValue& value = *values_.at(id);
  ++value.demands;
  return value;
}

void Tiler::end_demand(TiledValue& value) {
  --value.demands;
  if (value.held) return;
  to_review_.push_back(value.id);
  review();
}

FailurePtr Tiler::make(TiledValue& value, Index tile) {
  try {
    stop_if_failed(value);
    if (value.awaits_run) start_run_of(value);
    if (!value.made.contains(tile)) store(value, tile, run_rule(value, tile), 0);
    return nullptr;
  } catch (const RuleStopped& stopped) {
    return stopped.failure;
  }
}

Tile Tiler::read(TiledValue& reader, std::size_t operand, Index tile) {
  stop_if_failed(reader);
  TiledValue& value = *reader.inputs[operand];
  stop_if_failed(value);
  if (value.awaits_run) start_run_of(value);
  const Index counted = value.counts_reads_of(reader) ? 1 : 0;
  const auto found = value.tiles.find(tile);
  if (found == value.tiles.end()) {
    ensure(tile >= 0 && tile < value.how->grid.tile_count(), "a rule reads tiles that exist");
    ensure(value.recomputable || !value.made.contains(tile), "a rule counts all its reads");
    Tile planned = run_rule(value, tile);
    store(value, tile, planned, counted);
    return planned;
  }
  TiledValue::Slot& slot = found.value();
  Tile planned = slot.tile;
  slot.reads_left -= counted;
  if (slot.reads_left <= 0 && !keeps_spent_tiles(value)) {
    erase_tile(value, tile);
  } else if (slot.cached) {
    cache_.splice(cache_.end(), cache_, *slot.cached);
  }
  return planned;
}

Tile Tiler::run_rule(TiledValue& value, Index tile) {
  FailurePtr failure;
  try {
    Rule rule(*this, value, tile);
    const Op& op = *value.how->op;
    Tile planned;
    if (op.make_tile != nullptr) {
      planned = op.make_tile(rule, tile);
    } else if (&op == &run_op()) {
      start_run(value);
    } else {
      planned = make_result(value, tile);
    }
    note_made(value, tile);
    if (value.is_whole() && !value.recomputable) {
      detach(value);
      review();
    }
    return planned;
  } catch (const RuleStopped& stopped) {
    failure = stopped.failure;
  } catch (const std::exception& error) {
    const Step& step = *value.how;
    const std::string message = fmt::format("{}: {}", step.op->name, error.what());
    failure = std::make_shared<Failure>(
        Failure{ErrorAccess::arisen_at(step.origin, {ErrorKind::failed, message}), value.id});
  }
  fail(value.id, failure);
  throw RuleStopped{failure};
}

void Tiler::note_made(TiledValue& value, Index tile) {
  if (value.made.insert(tile)) ++progress_.made;
}

void Tiler::store(TiledValue& value, Index tile, const Tile& planned, Index reads_done) {
  note_made(value, tile);
  Index reads = 0;
  for (const TiledValue::Reader& reader : value.readers) {
    if (value.counts_reads_of(*reader.value)) reads = add_reads(reads, reads_by(reader, tile));
  }
  if (reads <= reads_done && !keeps_spent_tiles(value)) return;
  if (value.tiles.bucket_count() == 0) value.tiles.reserve(2);
  const auto [slot, is_new] =
      value.tiles.emplace(tile, TiledValue::Slot{planned, reads - reads_done});
  if (is_new && value.recomputable)
    slot.value().cached = cache_.emplace(cache_.end(), &value, tile);
}

void Tiler::erase_tile(TiledValue& value, Index tile) {
  const auto slot = value.tiles.find(tile);
  if (slot->second.cached) cache_.erase(*slot->second.cached);
  value.tiles.erase(tile);
}

void Tiler::drop_tiles(TiledValue& value, bool only_spent) {
  for (auto slot = value.tiles.begin(); slot != value.tiles.end();) {
    if (only_spent && slot->second.reads_left > 0) {
      ++slot;
      continue;
    }
    if (slot->second.cached) cache_.erase(*slot->second.cached);
    slot = value.tiles.erase(slot);
  }
}

void Tiler::detach(TiledValue& value) {
  value.state.reset();
  for (TiledValue* input : value.inputs) {
    const auto is_this = [&value](const TiledValue::Reader& r) { return r.value == &value; };
    input->readers.erase(std::find_if(input->readers.begin(), input->readers.end(), is_this));
    const bool unpinned = !input->counts_reads_of(value) && --input->pinning_readers == 0;
    if (!input->held && (unpinned || input->readers.empty())) to_review_.push_back(input->id);
  }
  value.inputs.clear();
}

void Tiler::review() {
  while (!to_review_.empty()) {
    const ValueId id = to_review_.back();
    to_review_.pop_back();
    const auto found = values_.find(id);
    if (found == values_.end() || keeps_spent_tiles(*found->second)) continue;
    TiledValue& value = *found->second;
    drop_tiles(value, !value.readers.empty());
    if (!value.readers.empty() || value.demands > 0) continue;
    detach(value);
    progress_.made += value.how->grid.tile_count() - value.made.size();
    values_.erase(id);
  }
}

void Tiler::fail(ValueId id, const FailurePtr& failure) {
  const auto found = values_.find(id);
  // A recipe gets another try for its next reader.
  if (found == values_.end() || found->second->recomputable || found->second->failure) return;
  found->second->failure = failure;
  failed_.push_back(id);
}

void Tiler::fail_unfinished(const FailurePtr& failure) {
  for (const auto& [id, value] : values_) {
    if (!value->is_whole() && !value->block) fail(id, failure);
  }
}

void Tiler::clear_failed() {
  for (const ValueId id : failed_) {
    const auto found = values_.find(id);
    if (found == values_.end()) continue;
    drop_tiles(*found->second, false);
    detach(*found->second);
  }
  failed_.clear();
  review();
}

bool Tiler::drop_cached_tile() {
  if (cache_.empty()) return false;
  const auto [value, tile] = cache_.front();
  erase_tile(*value, tile);
  return true;
}

}  // namespace tegula
