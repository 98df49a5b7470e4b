#include "manager/launcher.hpp"

#include <algorithm>

namespace tegula {

Launcher::Launcher(const Cluster& cluster, std::shared_ptr<const Policies> policies,
                   OrderWriter& writer)
    : cluster_(cluster), policies_(std::move(policies)), writer_(writer) {}

InstalledPlan* Launcher::plan_for(const std::shared_ptr<const Step>& run, bool observed) {
  const std::shared_ptr<const void>& trace = run->attributes.resource;
  auto found = known_.find({trace.get(), observed});
  if (found == known_.end() || found->second.trace.expired()) {
    uninstall_unused(known_.size());
    found = known_.emplace(std::pair{trace.get(), observed}, Known{trace, {}}).first;
    if (std::optional<Plan> plan = make_plan(run, cluster_, policies_, observed)) {
      last_plan_ = successor(last_plan_);
      for (Rank rank = 0; rank < (plan->is_local ? 1 : cluster_.size()); ++rank) {
        PlanPart& part = plan->parts[static_cast<std::size_t>(rank)];
        part.plan = last_plan_;
        dispatches_.emplace_back(std::pair{rank, std::move(part)});
      }
      plan->parts.clear();
      const std::size_t inputs = plan->inputs.size();
      found->second.installed = {last_plan_, std::move(*plan),
                                 std::vector<InstalledPlan::Bound>(inputs)};
    }
  }
  return found->second.installed ? &*found->second.installed : nullptr;
}

void Launcher::uninstall_unused(std::size_t most) {
  free_released();
  auto entry = known_.lower_bound(next_to_check_);
  for (std::size_t left = std::min(most, known_.size()); left > 0; --left) {
    if (entry == known_.end()) entry = known_.begin();
    const Known& known = entry->second;
    if (!known.trace.expired()) {
      ++entry;
      continue;
    }
    if (known.installed) {
      add_item(*known.installed, {LaunchItem::Kind::uninstall, known.installed->id});
    }
    entry = known_.erase(entry);
  }
  next_to_check_ = entry == known_.end() ? Key{} : entry->first;
}

bool Launcher::lies_at_ports(const TiledValue& value, const Plan::Input& input) const {
  if (!value.block || input.has_replicas) return false;
  const auto& block = static_cast<const Block&>(value.block.planned());
  return writer_.holder_of(*block.step, 0) == input.ports[0].rank;
}

bool Launcher::is_bound_whole(const InstalledPlan& installed, const RunRequest& request,
                              std::size_t operand) const {
  const TiledValue& value = *request.run.inputs[operand];
  const InstalledPlan::Bound& bound = installed.bound[operand];
  return lies_at_ports(value, installed.plan.inputs[operand]) ||
         (bound.value == value.id && bound.copies_dropped == writer_.copies_dropped());
}

Launcher::Operands Launcher::read_operands(const InstalledPlan& installed,
                                           const RunRequest& request) const {
  Operands operands{{}, writer_.copies_dropped()};
  // Making one operand's tiles may drop copies that another was bound to.
  for (bool has_read = true; std::exchange(has_read, false);) {
    for (std::size_t operand = 0; operand < installed.bound.size(); ++operand) {
      if (operands.has(operand) || is_bound_whole(installed, request, operand)) continue;
      operands.tiles.resize(installed.bound.size());
      const Index tiles = request.run.operand(operand).grid.tile_count();
      for (Index tile = 0; tile < tiles; ++tile) {
        operands.tiles[operand].push_back(request.read(operand, tile));
      }
      has_read = true;
    }
  }
  return operands;
}

void Launcher::launch(InstalledPlan& installed, const RunRequest& request, const Operands& operands,
                      TaskRef ref, Tiles& blocks) {
  const Plan& plan = installed.plan;
  Directory& directory = writer_.directory();
  bindings_.clear();
  for (std::size_t operand = 0; operand < installed.bound.size(); ++operand) {
    const TiledValue& value = *request.run.inputs[operand];
    const Plan::Input& input = plan.inputs[operand];
    if (operands.has(operand)) {
      pack(bindings_, Binding::list);
      pack(bindings_, input.ports.size());
      for (const Plan::Port& port : input.ports) {
        TileRecord& tile =
            TileRecord::of(operands.tiles[operand][static_cast<std::size_t>(port.tile)]);
        pack(bindings_, directory.fetch(tile, port.rank, ref.number));
      }
    } else if (lies_at_ports(value, input)) {
      pack(bindings_, Binding::block);
      pack(bindings_, static_cast<const Block&>(value.block.planned()).first);
    } else {
      pack(bindings_, Binding::as_before);
    }
    installed.bound[operand] = {value.id, operands.copies_dropped};
  }
  free_released();
  const CopyId first = directory.reserve_ids(plan.copy_count);
  add_item(installed,
           {LaunchItem::Kind::run, installed.id, first, 0, ref.ticket, ref.number, bindings_});

  const Trace& trace = trace_of(*request.run.how);
  for (std::size_t output = 0; output < trace.outputs.size(); ++output) {
    if (unused_.empty()) unused_.push_back(&blocks_.emplace_back());
    Block& block = *unused_.back();
    unused_.pop_back();
    block.launcher = this;
    block.trace = request.run.how->attributes.resource;
    block.installed = &installed;
    block.step = trace.values[trace.outputs[output]].step.get();
    block.output = static_cast<Index>(output);
    block.first = advanced(first, plan.output_starts[output]);
    block.producer = ref;
    count_bytes(*block.step, 1);
    blocks.emplace_back(&block);
  }
}

Tile Launcher::borrow(const Tile& lender, Index tile) {
  const auto& block = static_cast<const Block&>(lender.planned());
  return writer_.borrow(lender, *block.step, block.first, tile,
                        writer_.holder_of(*block.step, tile), block.producer);
}

void Launcher::count_bytes(const Step& step, Index sign) {
  constexpr Index few_tiles = 8;
  Directory& directory = writer_.directory();
  if (step.grid.tile_count() > few_tiles) {
    directory.count_unrecorded(no_rank, sign * (step.bytes() / cluster_.size()));
    return;
  }
  for (Index tile = 0; tile < step.grid.tile_count(); ++tile) {
    directory.count_unrecorded(writer_.holder_of(step, tile), sign * step.bytes_of(tile));
  }
}

void Launcher::free_released() {
  for (Block* block : released_) {
    add_item(*block->installed,
             {LaunchItem::Kind::free_output, block->installed->id, block->first, block->output});
    count_bytes(*block->step, -1);
    block->trace.reset();
    unused_.push_back(block);
  }
  released_.clear();
}

void Launcher::add_item(const InstalledPlan& installed, const LaunchItem& item) {
  writer_.outbox().drain([this](Rank rank, const Batch& batch) {
    dispatches_.emplace_back(std::pair{rank, batch});
  });
  const bool is_local = installed.plan.is_local;
  Launch* last = dispatches_.empty() ? nullptr : std::get_if<Launch>(&dispatches_.back());
  if (last == nullptr || last->is_local != is_local) {
    last = &std::get<Launch>(dispatches_.emplace_back(Launch{{}, is_local}));
  }
  pack(last->items, item);
}

std::vector<Launcher::Dispatch>& Launcher::dispatches() {
  // A trace dies without a word. Looking at a few each turn keeps a turn's cost the same however
  // many are installed, and each new plan has all of them looked at.
  constexpr std::size_t plans_per_turn = 4;
  uninstall_unused(plans_per_turn);
  return dispatches_;
}

}  // namespace tegula
