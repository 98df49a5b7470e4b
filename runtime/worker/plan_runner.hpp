#pragma once

#include <unordered_map>

#include "task/plans.hpp"
#include "worker/worker.hpp"

namespace tegula {

/// Holds one rank's parts of plans, and turns each run into orders for its worker.
class PlanRunner {
 public:
  explicit PlanRunner(Worker& worker) : worker_(worker) {}

  void install(PlanPart part);
  /// The items of a launch.
  void launch(WordSpan items);

 private:
  struct Installed {
    PlanPart part;
    /// The last run's orders and ports, which the next one overwrites.
    Batch batch;
    std::vector<CopyId> ports;
    std::shared_ptr<const DeviceSeriesList> series;
  };

  static void bind(Installed& plan, WordSpan bindings);
  /// At its first run, when the sizes of its inputs are known.
  void fit_to_device(Installed& plan);
  static void relocate(Installed& plan, const LaunchItem& run);

  Worker& worker_;
  std::unordered_map<PlanId, Installed> plans_;
};

}  // namespace tegula
