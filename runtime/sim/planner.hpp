#pragma once

#include <memory>

#include <tegula/session.hpp>

#include "graph/graph.hpp"
#include "manager/cluster.hpp"
#include "sim/machine_model.hpp"

namespace tegula {

struct PlanSettings {
  Rank ranks = 1;
  MachineModel machine{};
  /// Those that shape a run count: threads (by default one), memory, tile, passes, policies, and
  /// whether spilling is forbidden. The environment is not read.
  Options options{};
  /// Charges rank 0 the time that the manager really takes here, in place of the machine's cost per
  /// task. The results then differ from one plan to the next.
  bool times_manager = false;
};

/// Stands in for a session: the real manager and workers under a virtual clock. No kernel runs, no
/// tile takes memory, no effect commits, and whatever the program reads is zero.
class Planner {
 public:
  explicit Planner(PlanSettings settings);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  ~Planner();

  /// What a session would have done so far. Call `synchronize` first for the whole program's.
  Stats stats() const;
  const Cluster& cluster() const { return cluster_; }

 private:
  PlanSettings settings_;
  Cluster cluster_;
  std::unique_ptr<class VirtualRanks> ranks_;
  std::shared_ptr<Graph> graph_;
};

}  // namespace tegula
