#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "session/rank_driver.hpp"

namespace tegula {

struct SimulationSettings {
  Rank ranks = 1;
  Rank ranks_per_machine = 4;
  Index threads = 1;
  Index budget = Index{1} << 40;
  /// Empty forbids spilling.
  std::string spill_dir{};
  Index look_ahead = 64;
  std::optional<Index> tile{};
  std::shared_ptr<const Policies> policies{};
  /// Decides the order of everything that real threads and networks leave to chance.
  std::uint64_t seed = 0;
  /// The CPU's `Device` stands in for a GPU of this kind.
  DeviceKind device = DeviceKind::cpu;
  Index device_budget = Index{1} << 40;
};

/// Stands in for a session: the real manager, workers and kernels on the calling thread, with every
/// delivery, completion and disk access in a shuffled order. Each worker's books are checked after
/// each of its events, and a state from which nothing can happen is an error rather than a hang.
class Simulation final : Backend {
 public:
  explicit Simulation(const SimulationSettings& settings);
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;
  ~Simulation();

  /// Lets everything that can happen do so.
  void run_until_quiet();
  Worker& worker(Rank rank);
  Manager& manager();

 private:
  struct Site;

  void begin() override {}
  void submit(Submission submission) override;
  void wait(const Outcome& outcome, bool urgent) override;
  FailurePtr take_failure(const Outcome& outcome) override;

  /// False if nothing can happen.
  bool step();
  bool act(Site& site, std::size_t action);
  template <class Item>
  Item take_any(std::vector<Item>& items);

  std::mt19937_64 random_;
  Index threads_;
  std::unique_ptr<World> world_;
  std::vector<std::unique_ptr<Site>> sites_;
  std::unique_ptr<Effect> to_commit_;
  std::shared_ptr<Graph> graph_;
};

}  // namespace tegula
