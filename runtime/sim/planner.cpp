#include "sim/planner.hpp"

#include <algorithm>
#include <atomic>
#include <sstream>

#include "base/fail.hpp"
#include "passes/pass.hpp"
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
  std::vector<std::string> disabled;
  std::istringstream names(settings.options.disable_passes.value_or(""));
  for (std::string name; std::getline(names >> std::ws, name, ',');) disabled.push_back(name);
  const double machines = cluster.ranks.back().machine + 1;
  double room =
      may_spill(settings) ? machines * static_cast<double>(settings.machine.disk.space) : 0;
  for (const RankFacts& rank : cluster.ranks) room += static_cast<double>(rank.budget);
  return {settings.ranks, settings.options.tile, choose_passes(disabled),
          static_cast<Index>(std::min(room, 0x1p62))};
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
