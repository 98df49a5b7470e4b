#include "manager/placement.hpp"

#include <algorithm>
#include <numeric>

#include "base/axes.hpp"
#include "base/fail.hpp"

namespace tegula {
namespace {

Index total_of(std::span<const Index> bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), Index{0});
}

Index columns_of(const Grid& grid) { return grid.ndim() < 2 ? 1 : grid.counts().back(); }

}  // namespace

Placement::Placement(const Cluster& cluster, const Directory& directory,
                     std::shared_ptr<const Policies> policies)
    : cluster_(cluster),
      directory_(directory),
      policies_(std::move(policies)),
      least_budget_(cluster[0].budget),
      free_at_(cluster.ranks.size()) {
  for (const RankFacts& rank : cluster.ranks) least_budget_ = std::min(least_budget_, rank.budget);
  for (Index width = 1; width <= cluster.size(); ++width) {
    if (cluster.size() % width == 0) widths_.push_back(width);
  }
}

Index Placement::width_for(Index tiles, Index columns) const {
  const Index ranks = cluster_.size();
  if (ranks == 1 || columns == 1) return 0;
  if (last_width_.tiles == tiles && last_width_.columns == columns) return last_width_.width;
  // The grid of ranks whose busiest rank has the fewest tiles, and then the squarest one.
  Index best_width = 1;
  std::pair<Index, Index> least{tiles + 1, 0};
  for (const Index width : widths_) {
    const Index height = ranks / width;
    const std::pair cost{ceil_div(tiles / columns, height) * ceil_div(columns, width),
                         width + height};
    if (cost <= least) {
      least = cost;
      best_width = width;
    }
  }
  // Where no grid of ranks shares a few tiles out well, dealing them in turn does.
  if (10 * least.first > 11 * ceil_div(tiles, ranks)) best_width = 0;
  last_width_ = {tiles, columns, best_width};
  return best_width;
}

Rank Placement::owner_of(const Grid& grid, Index tile) const {
  const Index ranks = cluster_.size();
  const Index columns = columns_of(grid);
  const Index width = width_for(grid.tile_count(), columns);
  if (width == 0) return static_cast<Rank>(tile % ranks);
  return static_cast<Rank>(tile / columns % (ranks / width) * width + tile % columns % width);
}

RankLayout Placement::layout_of(const Grid& grid) const {
  const Index ranks = cluster_.size();
  const Index columns = columns_of(grid);
  Index width = width_for(grid.tile_count(), columns);
  if (width == 0) width = std::min(columns, ranks);
  return {ceil_div(ranks, width), width, least_budget_};
}

double Placement::seconds_to_move(Index bytes, Rank from, Rank to) const {
  if (from == to) return 0;
  const bool near = cluster_[from].machine == cluster_[to].machine;
  return cluster_.seconds_per_message +
         static_cast<double>(bytes) /
             (near ? cluster_.machine_bytes_per_second : cluster_.network_bytes_per_second);
}

double Placement::seconds_to_cross(Index bytes) const {
  return cluster_.seconds_per_message +
         static_cast<double>(bytes) / cluster_.device_bytes_per_second;
}

Placement::Estimate Placement::estimate(const TaskRequest& task, Rank rank) const {
  const bool on_device = device_for(task) != DeviceKind::cpu;
  Estimate sum;
  for (const Tile& input : task.inputs) {
    const TileRecord& tile = TileRecord::of(input);
    sum.inputs_ready = std::max(sum.inputs_ready, tile.ready_at);
    const TileRecord::Copy* own = tile.copy_at(rank);
    if (own != nullptr && (on_device ? own->on_device : own->on_host)) continue;
    // Any other tile passes through a host.
    const TileRecord::Copy& source = own != nullptr ? *own : directory_.source_for(tile, rank);
    sum.moving += seconds_to_move(tile.bytes, source.rank, rank);
    if (!source.on_host) sum.moving += seconds_to_cross(tile.bytes);
    if (on_device) sum.moving += seconds_to_cross(tile.bytes);
  }
  return sum;
}

Rank Placement::owner_unless_inputs_are_far(const TaskRequest& task, double seconds) const {
  const Rank owner = owner_of(task.step->grid, task.tile);
  double least = estimate(task, owner).moving;
  Rank best = owner;
  for (const Tile& input : task.inputs) {
    const Rank holder = TileRecord::of(input).copies[0].rank;
    if (holder == owner || least == 0) continue;
    // The owners share the work evenly, so a task that leaves one adds its time to another.
    const Index made = total_of(task.output_bytes);
    double cost = estimate(task, holder).moving + seconds + seconds_to_move(made, holder, owner);
    if (device_for(task) != DeviceKind::cpu) cost += 2 * seconds_to_cross(made);
    if (cost < least) {
      least = cost;
      best = holder;
    }
  }
  return best;
}

Rank Placement::earliest_to_finish(const TaskRequest& task, double seconds) {
  const bool is_tiny = seconds < 4 * cluster_.seconds_per_message;
  if (task.inputs.empty() && is_tiny) return manager_rank;
  Rank best = no_rank;
  double least = 0;
  const auto consider = [&](Rank rank) {
    const Estimate expected = estimate(task, rank);
    // Queues are guesses, so waiting for a rank counts for no more than the task itself.
    const double queued = std::max(0.0, free_at(rank) - expected.inputs_ready);
    const double wait = task.hints.follow_inputs && !task.inputs.empty() ? 0 : queued;
    const double cost = expected.moving + seconds * wait / (wait + seconds) + 1e-6 * queued;
    if (best == no_rank || cost < least) {
      least = cost;
      best = rank;
    }
  };
  for (const Tile& input : task.inputs) {
    // Of a tile that is everywhere, the first copy and the newest stand for the rest.
    constexpr std::size_t newest = 7;
    const auto& copies = TileRecord::of(input).copies;
    consider(copies[0].rank);
    for (std::size_t i = std::max(copies.size(), newest + 1) - newest; i < copies.size(); ++i) {
      consider(copies[i].rank);
    }
  }
  if (is_tiny) return best;
  // A few others in turn, so that the cost does not grow with the rank count.
  for (Rank tried = 0; tried < std::min(cluster_.size(), 4); ++tried) {
    consider(next_to_try_);
    next_to_try_ = (next_to_try_ + 1) % cluster_.size();
  }
  return best;
}

Rank Placement::ask_policy(const TaskRequest& task, Rank proposed) const {
  const Grid& grid = task.step->grid;
  const Coords tile = grid.coords_of(task.tile);
  const int rank = policies_->placement(
      {task.step->op->name, {tile.begin(), tile.end()}, grid.counts(), cluster_.size(), proposed});
  if (rank < 0 || rank >= cluster_.size()) {
    fail("the placement policy chose rank {} of {}", rank, cluster_.size());
  }
  return rank;
}

Placement::Choice Placement::place(const TaskRequest& task) {
  Index bytes = total_of(task.output_bytes);
  for (const Tile& input : task.inputs) bytes += input.bytes();
  const double on_a_core = task.hints.flops / cluster_.flops_per_second +
                           static_cast<double>(bytes) / cluster_.memory_bytes_per_second;
  // Roughly, for arithmetic and for memory. So a GPU's task is seldom worth moving its inputs for.
  constexpr double cores_in_a_gpu = 100;
  const double seconds =
      cluster_.seconds_per_task +
      (device_for(task) == DeviceKind::cpu ? on_a_core : on_a_core / cores_in_a_gpu);
  Rank rank = task.hints.rank;
  ensure(rank < cluster_.size(), "a task is bound to a rank that exists");
  if (rank == no_rank) {
    if (cluster_.size() == 1) {
      rank = 0;
    } else if (task.hints.follow_inputs || task.step->grid.tile_count() == 1) {
      rank = earliest_to_finish(task, seconds);
    } else {
      // An owner's later tasks use its replicas again, so on a GPU it is left no more readily.
      rank = owner_unless_inputs_are_far(task, cluster_.seconds_per_task + on_a_core);
    }
    if (policies_ && policies_->placement) rank = ask_policy(task, rank);
  }
  // Times only serve to choose among ranks.
  if (cluster_.size() == 1) return {rank, seconds, 0};
  const Estimate expected = estimate(task, rank);
  const double start = std::max(free_at(rank), expected.inputs_ready + expected.moving);
  free_at(rank) = start + seconds / static_cast<double>(cluster_[rank].threads);
  return {rank, seconds, start + seconds};
}

}  // namespace tegula
