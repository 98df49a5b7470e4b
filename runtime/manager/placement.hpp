#pragma once

#include <memory>
#include <vector>

#include <tegula/policies.hpp>

#include "graph/rank_layout.hpp"
#include "manager/directory.hpp"
#include "passes/task_sink.hpp"

namespace tegula {

inline DeviceKind device_for(const TaskRequest& task) {
  return task.hints.on_host ? DeviceKind::cpu : task.step->device;
}

/// Chooses a rank for each task, from estimates alone.
class Placement {
 public:
  Placement(const Cluster& cluster, const Directory& directory,
            std::shared_ptr<const Policies> policies);

  /// 2-D block-cyclic over the last two axes.
  Rank owner_of(const Grid& grid, Index tile) const;
  RankLayout layout_of(const Grid& grid) const;

  struct Choice {
    Rank rank;
    double seconds;
    double done_at;
  };
  /// Also counts the task towards that rank's work.
  Choice place(const TaskRequest& task);

 private:
  struct Estimate {
    double moving = 0;
    double inputs_ready = 0;
  };

  /// The width of the grid of ranks for so many tiles, or 0 if they are dealt in turn.
  Index width_for(Index tiles, Index columns) const;
  double seconds_to_move(Index bytes, Rank from, Rank to) const;
  /// Between a host and its device.
  double seconds_to_cross(Index bytes) const;
  Estimate estimate(const TaskRequest& task, Rank rank) const;
  Rank owner_unless_inputs_are_far(const TaskRequest& task, double seconds) const;
  Rank earliest_to_finish(const TaskRequest& task, double seconds);
  Rank ask_policy(const TaskRequest& task, Rank proposed) const;
  double& free_at(Rank rank) { return free_at_[static_cast<std::size_t>(rank)]; }

  const Cluster& cluster_;
  const Directory& directory_;
  std::shared_ptr<const Policies> policies_;
  /// The divisors of the rank count: the widths that a grid of ranks can have.
  std::vector<Index> widths_;
  /// The last answer of `width_for`, since tasks in a row mostly work on one value.
  mutable struct {
    Index tiles = 0;
    Index columns = 0;
    Index width = 0;
  } last_width_;
  Index least_budget_;
  /// When each rank would be through with its tasks so far.
  std::vector<double> free_at_;
  Rank next_to_try_ = 0;
};

}  // namespace tegula
