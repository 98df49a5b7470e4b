#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <tegula/policies.hpp>

#include "graph/trace.hpp"
#include "manager/cluster.hpp"
#include "task/plans.hpp"

namespace tegula {

/// A traced function, tiled and placed once. Its inputs and outputs lie with their tiles' owners.
struct Plan {
  struct Port {
    Index tile;
    Rank rank;
  };
  struct Task {
    std::shared_ptr<const Step> step;
    Index tile;
    Rank rank;
    /// Only in a plan that is made to be observed.
    std::vector<TaskNumber> producers;
  };
  struct Input {
    /// One for each tile, in order. A constant has more, at the other ranks that read it.
    std::vector<Port> ports;
    bool has_replicas = false;
  };

  /// By rank.
  std::vector<PlanPart> parts;
  /// By rank: the most that a run holds beside its inputs.
  std::vector<Index> peak_bytes;
  std::vector<Input> inputs;
  /// The id of each output's first tile.
  std::vector<Index> output_starts;
  /// By number.
  std::vector<Task> tasks;
  Index copy_count = 0;
  /// Its share of the look-ahead, and its estimated time.
  Index weight = 0;
  double seconds = 0;
  bool is_local = true;
};

/// None if the plan would be too long, would not leave half of every budget free, or cannot be
/// tiled. Unless it is to be `observed` task by task, small tasks are joined into series.
std::optional<Plan> make_plan(const std::shared_ptr<const Step>& run, const Cluster& cluster,
                              const std::shared_ptr<const Policies>& policies, bool observed);

}  // namespace tegula
