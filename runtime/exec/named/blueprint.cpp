#include "exec/named/blueprint.hpp"

#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/backpropagation.hpp"
#include "ops/permute.hpp"

// Everything that a builder made is one trace. A function is the part of it that its results need.

namespace tegula::named {
namespace {

/// A position among the trace's values.
using Position = std::size_t;

/// Slots, and the values that they are to take.
struct Writes {
  std::string function;
  std::vector<SlotNumber> slots{};
  /// Positions among the trace's outputs.
  std::vector<std::size_t> outputs{};
};

/// Gathers the values that matter, to be found again as the trace's outputs.
class Results {
 public:
  explicit Results(Tracer& tracer) : tracer_(tracer) {}

  std::size_t add(const Tensor& value) {
    nodes.push_back(tracer_.adopt(TensorAccess::node(value)));
    return nodes.size() - 1;
  }
  void add(Writes& writes, SlotNumber slot, const Tensor& value) {
    writes.slots.push_back(slot);
    writes.outputs.push_back(add(value));
  }

  std::vector<NodePtr> nodes;

 private:
  Tracer& tracer_;
};

Tensor zeros_for(const Tensor& x) { return zeros(x.shape(), {.dtype = x.dtype()}); }

void add_gradients(Draft& draft, Results& results, Writes& backward, Writes& zero_grads) {
  const Tensor loss = draft.slots[*node_named(draft.nodes, draft.loss_name).values].handle;
  std::vector<Tensor> values;
  for (std::size_t i = 0; i < draft.nodes.size(); ++i) {
    NodeEntry& node = draft.nodes[i];
    const Tensor& handle = draft.handles[i];
    if (!node.gradients && node.is_kept && is_tracked(handle)) {
      node.gradients = draft.add_state(node.name + ".gradients", zeros_for(handle));
    }
    if (!node.gradients) continue;
    values.push_back(handle);
    results.add(zero_grads, *node.gradients, zeros_for(handle));
  }
  const std::vector<Tensor> gradients = grad_at(loss, std::move(values));
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const SlotNumber slot = zero_grads.slots[i];
    results.add(backward, slot, draft.slots[slot].handle + gradients[i]);
  }
}

/// Cuts functions from the trace.
class Cutter {
 public:
  /// The trace's outputs from `first_handle` on are the slots' handles.
  Cutter(Trace trace, const std::vector<NodePtr>& constants, std::vector<SlotEntry>& slots,
         std::size_t first_handle)
      : trace_(std::move(trace)), slots_(slots) {
    for (SlotNumber slot = 0; slot < slots.size(); ++slot) {
      if (slots[slot].is_state) state_[trace_.outputs[first_handle + slot]] = slot;
    }
    for (Position position = 0; position < trace_.input_count; ++position) {
      if (!state_.contains(position)) constants_[position] = constants.at(constants_.size());
    }
  }

  Function cut(const Writes& writes, const CompileSettings& settings = {}) const {
    return cut(writes.function, state_, positions_of(writes), writes.slots, settings);
  }

  /// `forward` also stores what `backward` reads of the values that are older than the output
  /// `divide`, so that nothing is computed twice and later changes do not reach the gradients.
  std::pair<Function, Function> cut_both(const Writes& forward, const Writes& backward,
                                         std::size_t divide) {
    Sources sources;
    for (const SlotNumber slot : backward.slots) sources.insert(*find_state(slot));
    std::vector<Position> results = positions_of(forward);
    std::vector<SlotNumber> slots = forward.slots;
    std::vector<std::pair<SlotNumber, SlotNumber>> remembered;
    const auto is_stored = [&](Position position) {
      const Op& op = *trace_.values[position].step->op;
      return position < trace_.outputs[divide] && !constants_.contains(position) &&
             op.kind != OpKind::generator && &op != &permute_op();
    };
    for (const Position position : needed(positions_of(backward), is_stored)) {
      if (!is_stored(position) || sources.contains(position)) continue;
      sources[position] = slots_.size();
      if (state_.contains(position)) {
        remembered.emplace_back(slots_.size(), state_.at(position));
        slots_.push_back({slots_[state_.at(position)].label, false});
      } else {
        results.push_back(position);
        slots.push_back(slots_.size());
        slots_.push_back({fmt::format("saved{}", slots.size() - forward.slots.size()), false});
      }
    }
    Function first = cut(forward.function, state_, results, slots, {});
    first.remembers = std::move(remembered);
    return {std::move(first),
            cut(backward.function, sources, positions_of(backward), backward.slots, {})};
  }

 private:
  /// The values that a function reads from slots.
  using Sources = std::map<Position, SlotNumber>;

  Sources::const_iterator find_state(SlotNumber slot) const {
    return std::find_if(state_.begin(), state_.end(),
                        [slot](const auto& state) { return state.second == slot; });
  }

  std::vector<Position> positions_of(const Writes& writes) const {
    std::vector<Position> positions;
    positions.reserve(writes.outputs.size());
    for (const std::size_t output : writes.outputs) positions.push_back(trace_.outputs[output]);
    return positions;
  }

  /// In order: `results`, and what they read up to the values at which to stop.
  std::vector<Position> needed(const std::vector<Position>& results,
                               const std::function<bool(Position)>& stops) const {
    std::vector<bool> is_needed(trace_.values.size());
    for (const Position result : results) is_needed[result] = true;
    std::vector<Position> found;
    for (Position position = is_needed.size(); position-- > 0;) {
      if (!is_needed[position]) continue;
      found.push_back(position);
      if (stops(position)) continue;
      for (const Position input : trace_.values[position].inputs) is_needed[input] = true;
    }
    return {found.rbegin(), found.rend()};
  }

  Function cut(const std::string& name, const Sources& sources,
               const std::vector<Position>& results, std::vector<SlotNumber> writes,
               CompileSettings settings) const {
    const auto is_source = [&sources](Position position) { return sources.contains(position); };
    const std::vector<Position> positions = needed(results, is_source);
    std::vector<ValueType> types;
    std::vector<SlotNumber> reads;
    for (const Position position : positions) {
      if (!is_source(position)) continue;
      types.push_back({trace_.values[position].step->dtype, trace_.values[position].step->grid});
      reads.push_back(sources.at(position));
    }
    const auto body = [&](const std::vector<Tensor>& inputs) {
      std::map<Position, NodePtr> nodes = constants_;
      auto next_input = inputs.begin();
      for (const Position position : positions) {
        if (is_source(position)) nodes[position] = TensorAccess::node(*next_input++);
        if (nodes.contains(position)) continue;
        std::vector<NodePtr> operands;
        for (const Position input : trace_.values[position].inputs)
          operands.push_back(nodes[input]);
        nodes[position] =
            TensorAccess::take(add_node(*trace_.values[position].step, std::move(operands)));
      }
      std::vector<Tensor> outputs;
      outputs.reserve(results.size());
      for (const Position result : results) outputs.push_back(TensorAccess::wrap(nodes[result]));
      return outputs;
    };
    return {name, {std::move(types), body, settings}, std::move(reads), std::move(writes)};
  }

  Trace trace_;
  std::vector<SlotEntry>& slots_;
  Sources state_;
  std::map<Position, NodePtr> constants_;
};

std::vector<Writes> user_functions(const Draft& draft, Results& results) {
  std::vector<Writes> functions;
  for (const auto& [name, assignments] : draft.functions) {
    Writes& writes = functions.emplace_back(Writes{name});
    for (const Assignment& assignment : assignments) {
      // A node may be kept under several names, or be an input under another.
      const auto is_named = [&](const DraftSlot& slot) {
        return TensorAccess::node(slot.handle) == TensorAccess::node(assignment.to);
      };
      for (SlotNumber slot = 0; slot < draft.slots.size(); ++slot) {
        if (is_named(draft.slots[slot])) results.add(writes, slot, assignment.value);
      }
    }
  }
  return functions;
}

}  // namespace

Blueprint finish(std::unique_ptr<Draft> draft) {
  if (draft->loss_name.empty()) refuse("the graph has no loss; give it one with loss(value)");
  Results results(draft->tracer);
  Writes forward{"forward"};
  Writes backward{"backward"};
  Writes zero_grads{"zero_grads"};
  Writes start{"start"};
  const std::size_t divide = results.add(zeros({}));
  add_gradients(*draft, results, backward, zero_grads);
  const std::vector<Writes> others = user_functions(*draft, results);
  Blueprint blueprint{std::move(draft->nodes), {}, draft->loss_name, {}, {}};
  for (SlotNumber number = 0; number < draft->slots.size(); ++number) {
    const DraftSlot& slot = draft->slots[number];
    blueprint.slots.push_back(slot.entry);
    results.add(slot.entry.is_state ? start : forward, number,
                slot.entry.is_state ? slot.first : slot.handle);
  }
  const std::size_t first_handle = results.nodes.size();
  for (const DraftSlot& slot : draft->slots) results.add(slot.handle);
  Cutter cutter(draft->tracer.finish(results.nodes, {}), draft->tracer.constants(), blueprint.slots,
                first_handle);
  draft.reset();

  blueprint.start = cutter.cut(start, {.replay = false});
  if (!blueprint.start->reads.empty()) {
    refuse("a first value is computed from '{}', which has none yet",
           blueprint.slots[blueprint.start->reads.front()].label);
  }
  auto [first, second] = cutter.cut_both(forward, backward, divide);
  blueprint.functions = {std::move(first), std::move(second), cutter.cut(zero_grads)};
  for (const Writes& writes : others) blueprint.functions.push_back(cutter.cut(writes));
  return blueprint;
}

}  // namespace tegula::named
