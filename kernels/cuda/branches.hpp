#pragma once

#include <cuda.h>

#include <bitset>

#include "kernels/cuda/footprint.hpp"

namespace tegula::cuda {

/// Shapes the graph that a stream is capturing: a task waits only for those that it conflicts with.
/// Small kernels that leave most of the GPU idle then run side by side.
class Branches {
 public:
  explicit Branches(CUstream stream) : stream_(stream) {}

  void begin_task(Footprint footprint);
  /// The rest of the task at hand also writes there.
  void claim(TileBytes range);
  void end_task() { tasks_.back().ends = newest_nodes(); }

 private:
  /// After so many tasks all branches meet, which keeps the search for conflicts short.
  static constexpr std::size_t most_tasks = 256;

  using Nodes = std::vector<CUgraphNode>;
  struct Task {
    Footprint footprint;
    /// The tasks that it waits for, directly or not.
    std::bitset<most_tasks> ancestors{};
    Nodes ends{};
  };

  Nodes newest_nodes() const;
  void join_all();
  /// Has the next node wait for `nodes`, and for all that the task at hand conflicts with.
  void wait_for_conflicts(Nodes nodes);

  CUstream stream_;
  /// What all of `tasks_` wait for.
  Nodes roots_;
  std::vector<Task> tasks_;
};

}  // namespace tegula::cuda
