#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "graph/graph.hpp"
#include "sim/kernel_cost.hpp"

namespace tegula {

class RankDriver;
class World;

struct TimedWork {
  Work work;
  double seconds;
};

/// Stands in for a session of one rank on the calling thread, and times each of its kernels.
class KernelTimer final : Backend {
 public:
  explicit KernelTimer(std::optional<Index> tile = {});
  KernelTimer(const KernelTimer&) = delete;
  KernelTimer& operator=(const KernelTimer&) = delete;
  ~KernelTimer();

  /// The tasks since the last call. Their names live as long as the timer.
  std::vector<TimedWork> take_timings() { return std::exchange(timings_, {}); }

 private:
  void begin() override {}
  void submit(Submission submission) override;
  void wait(const Outcome& outcome, bool urgent) override;
  FailurePtr take_failure(const Outcome& outcome) override;
  void run_until_quiet();

  WorkReader reader_;
  std::vector<TimedWork> timings_;
  std::unique_ptr<World> world_;
  std::unique_ptr<RankDriver> driver_;
  std::shared_ptr<Graph> graph_;
};

}  // namespace tegula
