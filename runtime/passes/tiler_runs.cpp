#include <algorithm>

#include "graph/trace.hpp"
#include "passes/tiler.hpp"

// Runs of compiled functions: launched as a plan where the sink has one, and otherwise tiled.

namespace tegula {
namespace {

/// Whether each shard would have to fetch the weights again if it went through all layers alone.
/// Replicas may fill five eighths of a budget, together with the weights as they were loaded.
bool goes_layer_by_layer(const Trace& trace, Index budget) {
  Index bytes = 0;
  for (std::size_t i = trace.first_constant; i < trace.input_count; ++i) {
    bytes += trace.values[i].step->bytes();
  }
  return trace.shards.count > 0 && bytes > budget / 5 * 2;
}

/// Of the constants that `value` reads; 0 if there are none.
Index largest_constant(const Trace& trace, const TracedValue& value) {
  Index bytes = 0;
  for (const std::size_t input : value.inputs) {
    if (input < trace.first_constant || input >= trace.input_count) continue;
    bytes = std::max(bytes, trace.values[input].step->bytes());
  }
  return bytes;
}

}  // namespace

void Tiler::add_block(ValueId id, std::shared_ptr<const Step> result, Tile block) {
  add({id, std::move(result), {}, false, false});
  values_.at(id)->block = std::move(block);
}

Tile Tiler::held_tile(ValueId id, Index tile) const { return values_.at(id)->tiles.at(tile).tile; }

void Tiler::start_run_of(TiledValue& result) {
  // Its results let go of the run while it starts.
  TiledValue& run = *result.inputs[0];
  ++run.demands;
  FailurePtr failure;
  sink_.on_behalf_of(run.id, [&] { failure = make(run, 0); });
  end_demand(run);
  if (failure) throw RuleStopped{failure};
}

Tile Tiler::make_result(TiledValue& result, Index tile) {
  return result.block ? sink_.borrow(result.block, tile) : read(result, 0, tile);
}

void Tiler::start_run(TiledValue& run) {
  for (std::size_t operand = 0; operand < run.inputs.size(); ++operand) {
    stop_if_failed(run);
    TiledValue& input = *run.inputs[operand];
    stop_if_failed(input);
    if (input.awaits_run) start_run_of(input);
  }
  sink_.wait_for_room();
  stop_if_failed(run);
  Tiles blocks;
  const auto read_operand = [&](std::size_t operand, Index tile) {
    return read(run, operand, tile);
  };
  if (!sink_.launch({run, read_operand}, blocks)) return tile_run(run);
  while (!run.readers.empty()) {
    TiledValue& result = *run.readers.back().value;
    result.block = std::move(blocks[result.how->unpacked<std::size_t>()]);
    result.awaits_run = false;
    detach(result);
  }
}

void Tiler::tile_run(TiledValue& run) {
  const Trace& trace = trace_of(*run.how);
  std::vector<ValueId> ids;
  std::vector<ValueId> to_make;
  const Index budget = sink_.layout_of(Grid()).budget;
  const bool by_layer = goes_layer_by_layer(trace, budget);
  for (const TiledValue* input : run.inputs) ids.push_back(input->id);
  for (std::size_t i = trace.input_count; i < trace.values.size(); ++i) {
    const TracedValue& traced = trace.values[i];
    last_inner_id_ = successor(last_inner_id_);
    NewValue value{last_inner_id_, traced.step, {}, traced.is_recipe, false};
    for (const std::size_t input : traced.inputs) value.inputs.push_back(ids[input]);
    add(std::move(value));
    ids.push_back(last_inner_id_);
    const Index weight = by_layer ? largest_constant(trace, traced) : 0;
    // There is no room for replicas of a large one, such as a table, so the shards go to it.
    if (weight <= budget / 8) values_.at(last_inner_id_)->shards = trace.shards;
    const bool is_layer = weight > 0 && !traced.is_recipe;
    if (traced.is_milestone || is_layer) to_make.push_back(last_inner_id_);
  }
  while (!run.readers.empty()) {
    TiledValue& result = *run.readers.front().value;
    result.awaits_run = false;
    detach(result);
    result.inputs.push_back(
        values_.at(ids[trace.outputs[result.how->unpacked<std::size_t>()]]).get());
    attach(result);
    to_make.push_back(result.id);
  }
  detach(run);
  to_review_.insert(to_review_.end(), ids.begin(), ids.end());
  review();

  FailurePtr first_failure;
  for (const ValueId id : to_make) {
    const auto found = values_.find(id);
    if (found == values_.end()) continue;
    TiledValue& value = begin_demand(id);
    FailurePtr failure;
    for (Index tile = 0; !failure && tile < value.how->grid.tile_count(); ++tile) {
      failure = make(value, tile);
    }
    end_demand(value);
    if (!first_failure) first_failure = failure;
  }
  if (first_failure) throw RuleStopped{first_failure};
}

}  // namespace tegula
