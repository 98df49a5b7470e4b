#include "sim/planner.hpp"

#include <algorithm>
#include <atomic>

#include "base/fail.hpp"
#include "session/shares.hpp"
#include "session/start_up.hpp"
#include "sim/planning.hpp"
#include "sim/virtual_ranks.hpp"

namespace tegula {
namespace {

std::atomic<bool> planner_exists = false;

/// Fills one machine after another with ranks, which share it as they would at start-up.
Cluster cluster_for(const PlanSettings& settings) {
  const Index threads = settings.options.threads.value_or(1);
  const Index cores = settings.machine.cores;
  if (threads > cores) {
    refuse("threads: a rank cannot have {} on machines of {} cores", threads, cores);
  }
  Cluster cluster;
  for (int machine = 0; cluster.size() < settings.ranks; ++machine) {
    RankProfile profile{};
    profile.machine_memory = settings.machine.memory;
    profile.threads = threads;
    profile.memory = settings.options.memory.value_or(0);
    const Index count = std::min<Index>(cores / threads, settings.ranks - cluster.size());
    const std::vector profiles(static_cast<std::size_t>(count), profile);
    for (const RankFacts& facts : share_machines(profiles).ranks) {
      cluster.ranks.emplace_back(facts).machine = machine;
    }
  }
  return cluster;
}

GraphSettings graph_settings(const PlanSettings& settings, const Cluster& cluster) {
  GraphSettings graph = graph_settings_of(settings.options, settings.ranks);
  const Index spill_space = may_spill(settings) ? settings.machine.disk.space : 0;
  graph.capacity = capacity_of(cluster, static_cast<double>(spill_space));
  return graph;
}

}  // namespace

bool is_planning() { return planner_exists; }

Planner::Planner(PlanSettings settings)
    : settings_(std::move(settings)),
      cluster_(cluster_for(settings_)),
      ranks_(std::make_unique<VirtualRanks>(settings_, cluster_)),
      graph_(Graph::open(*ranks_, graph_settings(settings_, cluster_))) {
  planner_exists = true;
}

Planner::~Planner() {
  // The manager's fiber must not be left inside a tiling rule.
  graph_->cancel();
  graph_->close();
  ranks_->run_until_quiet();
  planner_exists = false;
}

Stats Planner::stats() const { return ranks_->stats(); }

}  // namespace tegula
