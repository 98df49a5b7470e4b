#pragma once

#include <unordered_map>
#include <vector>

#include "manager/plan.hpp"

namespace tegula {

/// The copies that a run shares with the world, by the ids under which it was tiled.
struct CopyNames {
  struct Output {
    CopyId id;
    Rank rank;
    PlanTile tile;
  };

  std::unordered_map<CopyId, PlanTile> ports;
  /// By input: whether its replicas are to be ports too, rather than fetched in each run.
  std::vector<bool> is_constant;
  /// Tile by tile, in the order of the outputs.
  std::vector<Output> outputs;
};

/// Turns the batches of one run, by rank, into the plan's parts, with relative ids.
void write_parts(Plan& plan, const std::vector<Batch>& batches, CopyNames& names,
                 const Cluster& cluster, bool join_small_tasks);

}  // namespace tegula
