#include "manager/plan.hpp"

#include <unordered_map>
#include <unordered_set>

#include "base/fail.hpp"
#include "kernels/host_copy.hpp"
#include "manager/order_writer.hpp"
#include "manager/plan_parts.hpp"
#include "ops/sharding.hpp"

namespace tegula {
namespace {

/// Workers hold two runs' records at a time, and the manager those of the whole plan.
constexpr std::size_t most_orders_per_rank = 1U << 15U;
constexpr std::size_t most_tasks = 1U << 18U;

/// An input while its function is planned: tiles that are with their owners already.
struct GivenBlock final : PlannedTile {
  void release() noexcept override {}

  const Step* step = nullptr;
  CopyId first{};
  std::optional<Rank> home;
};

/// Takes the tasks of one run in place of the manager, and sends nothing.
class PlanMaker final : TaskSink {
 public:
  PlanMaker(const Trace& trace, const Cluster& cluster,
            const std::shared_ptr<const Policies>& policies, bool observed)
      : trace_(trace),
        cluster_(cluster),
        observed_(observed),
        blocks_(trace.input_count),
        writer_(cluster, policies),
        tiler_(*this) {}

  std::optional<Plan> make(const std::shared_ptr<const Step>& run) {
    if (!add_values(run)) return std::nullopt;
    for (Rank rank = 0; rank < cluster_.size(); ++rank)
      input_bytes_.push_back(writer_.directory().bytes_at(rank));
    plan_.peak_bytes.resize(input_bytes_.size());
    if (tiler_.make(tiler_.begin_demand(run_id), 0)) return std::nullopt;
    try {
      bring_outputs_home();
    } catch (const Error&) {
      return std::nullopt;
    }
    std::vector<Batch> batches(cluster_.ranks.size());
    writer_.outbox().drain(
        [&](Rank rank, const Batch& batch) { batches[static_cast<std::size_t>(rank)] = batch; });
    write_parts(plan_, batches, names_, cluster_, !observed_);
    return std::move(plan_);
  }

 private:
  static constexpr ValueId run_id{1};
  static ValueId input_id(std::size_t input) { return static_cast<ValueId>(2 + input); }
  ValueId result_id(std::size_t output) const { return input_id(trace_.input_count + output); }

  static std::shared_ptr<const Step> result_like(const Step& step, std::size_t position) {
    return std::make_shared<const Step>(
        Step{&result_op(), step.dtype, step.grid, {packed(position)}, step.origin});
  }

  bool add_values(const std::shared_ptr<const Step>& run_step) {
    for (const std::size_t output : trace_.outputs) {
      if (const auto home = home_of(*trace_.values[output].step)) homes_[home->input] = home->rank;
    }
    // Only a training step has homes. All its ranks send their weights at once, so a narrow tree
    // would gain nothing, and the ranks that ask first would pass on the others' weights.
    if (!homes_.empty()) writer_.directory().set_fan_out(most_slabs);
    NewValue run{run_id, run_step, {}, false, true};
    for (std::size_t input = 0; input < trace_.input_count; ++input) {
      if (!add_input(input)) return false;
      run.inputs.push_back(input_id(input));
    }
    tiler_.add(std::move(run));
    for (std::size_t output = 0; output < trace_.outputs.size(); ++output) {
      const Step& step = *trace_.values[trace_.outputs[output]].step;
      if (step.dtype == DType::object) return false;
      tiler_.add({result_id(output), result_like(step, output), {run_id}, false, true});
    }
    return true;
  }

  Rank holder_of(const GivenBlock& block, Index tile) const {
    return block.home.value_or(owner_of(block.step->grid, tile));
  }

  bool add_input(std::size_t input) {
    const Step& step = *trace_.values[input].step;
    const Index tiles = step.grid.tile_count();
    if (step.dtype == DType::object || tiles > Index{most_tasks}) return false;
    GivenBlock& block = blocks_[input];
    block.step = &step;
    if (const auto home = homes_.find(input); home != homes_.end()) block.home = home->second;
    block.first = writer_.directory().reserve_ids(tiles);
    tiler_.add_block(input_id(input), result_like(step, input), Tile(&block));
    std::vector<Plan::Port>& ports = plan_.inputs.emplace_back().ports;
    for (Index tile = 0; tile < tiles; ++tile) {
      const Rank owner = holder_of(block, tile);
      ports.push_back({tile, owner});
      names_.ports.emplace(advanced(block.first, tile), PlanTile{static_cast<Index>(input), tile});
      writer_.directory().count_unrecorded(owner, step.bytes_of(tile));
      if (!has_room(owner)) return false;
    }
    if (input >= trace_.first_constant) constant_bytes_ += step.bytes();
    // A constant's replicas then stay between runs.
    const bool is_small = constant_bytes_ <= cluster_[manager_rank].budget / 4;
    names_.is_constant.push_back(input >= trace_.first_constant && is_small);
    // Every rank reads every weight for its shards. Without a plan, their replicas are cached.
    return is_small || trace_.shards.count == 0 || cluster_.size() == 1;
  }

  void bring_outputs_home() {
    for (std::size_t output = 0; output < trace_.outputs.size(); ++output) {
      const auto& step = trace_.values[trace_.outputs[output]].step;
      plan_.output_starts.push_back(std::ssize(names_.outputs));
      for (Index tile = 0; tile < step->grid.tile_count(); ++tile) {
        names_.outputs.push_back({own_copy(step, tile, tiler_.held_tile(result_id(output), tile)),
                                  writer_.holder_of(*step, tile),
                                  {static_cast<Index>(output), tile}});
      }
    }
  }

  /// A copy with the tile's owner that is no input's and no other output's.
  CopyId own_copy(const std::shared_ptr<const Step>& step, Index index, Tile tile) {
    const Rank owner = writer_.holder_of(*step, index);
    if (TileRecord::of(tile).lender || !claimed_.insert(&tile.planned()).second) {
      const Tile original = tile;
      const Index bytes = original.bytes();
      take({{},
            step,
            index,
            kernel_for<Duplicate>(),
            packed(Duplicate{false}),
            {&original, 1},
            {&bytes, 1},
            {.rank = owner}},
           {&tile, 1});
    }
    return writer_.directory().fetch(TileRecord::of(tile), owner, last_number());
  }

  bool has_room(Rank rank) {
    return writer_.directory().bytes_at(rank) <= cluster_[rank].budget / 2;
  }

  TaskNumber last_number() const {
    return static_cast<TaskNumber>(std::max<std::size_t>(plan_.tasks.size(), 1) - 1);
  }

  void wait_for_room() override {}

  void take(const TaskRequest& task, std::span<Tile> outputs) override {
    const Placement::Choice choice = writer_.place(task, tiler_);
    const TaskRef ref{static_cast<TaskNumber>(plan_.tasks.size()), {}};
    Plan::Task& planned =
        plan_.tasks.emplace_back(Plan::Task{task.step, task.tile, choice.rank, {}});
    for (const Tile& input : task.inputs) {
      const TileRecord& record = TileRecord::of(input);
      if (observed_ && !record.lender) planned.producers.push_back(record.producer.number);
    }
    plan_.weight += writer_.write(task, choice, ref, 0, outputs);
    plan_.seconds += choice.seconds;
    const auto rank = static_cast<std::size_t>(choice.rank);
    const Index held = writer_.directory().bytes_at(choice.rank) - input_bytes_[rank];
    plan_.peak_bytes[rank] = std::max(plan_.peak_bytes[rank], held + task.hints.scratch);
    if (!has_room(choice.rank) || plan_.tasks.size() > most_tasks ||
        writer_.outbox().to(choice.rank).orders.size() > most_orders_per_rank) {
      fail("the plan is too large");
    }
  }

  void move_to(const Tile& tile, Rank rank) override { writer_.move(tile, rank, last_number()); }
  Rank owner_of(const Grid& grid, Index tile) const override {
    return writer_.owner_of(grid, tile);
  }
  RankLayout layout_of(const Grid& grid) const override { return writer_.layout_of(grid); }
  void on_behalf_of(ValueId /*run*/, const std::function<void()>& start) override { start(); }
  bool launch(const RunRequest& /*run*/, Tiles& /*blocks*/) override { return false; }

  Tile borrow(const Tile& lender, Index tile) override {
    const auto& block = static_cast<const GivenBlock&>(lender.planned());
    return writer_.borrow(lender, *block.step, block.first, tile, holder_of(block, tile), {});
  }

  const Trace& trace_;
  const Cluster& cluster_;
  bool observed_;
  std::vector<GivenBlock> blocks_;
  OrderWriter writer_;
  Tiler tiler_;
  Plan plan_;
  CopyNames names_;
  std::unordered_set<const PlannedTile*> claimed_;
  std::unordered_map<std::size_t, Rank> homes_;
  std::vector<Index> input_bytes_;
  Index constant_bytes_ = 0;
};

}  // namespace

std::optional<Plan> make_plan(const std::shared_ptr<const Step>& run, const Cluster& cluster,
                              const std::shared_ptr<const Policies>& policies, bool observed) {
  const Trace& trace = trace_of(*run);
  if (!trace.may_replay) return std::nullopt;
  return PlanMaker(trace, cluster, policies, observed).make(run);
}

}  // namespace tegula
