#pragma once

#include <functional>
#include <span>

#include "common/harness.hpp"

// Task Bench (Slaughter and others, SC 2020): a grid of time steps by columns, in which a pattern
// says which tasks of one step each task of the next step reads.

namespace bench {

enum class Pattern : std::uint8_t { trivial, stencil, fft, tree, all_to_all };

Pattern pattern_named(std::string_view name);

/// The columns `first`, `first + stride` and so on, below `end`.
struct Columns {
  Index first = 0;
  Index end = 0;
  Index stride = 1;

  Index size() const { return (end - first + stride - 1) / stride; }
  Index operator[](Index i) const { return first + i * stride; }
  bool contains(Index column) const {
    return column >= first && column < end && (column - first) % stride == 0;
  }
};

/// What a task writes and its readers check: 16 bytes.
struct Edge {
  Index step = -1;
  Index column = -1;
};

struct TaskGraph {
  /// How many columns have a task at `step`.
  Index width_at(Index step) const;
  /// The columns of the step before that a task reads.
  Columns inputs_of(Index step, Index column) const;
  /// The body of a task: checks its inputs and computes for `iterations`.
  Edge run_task(Index step, Index column, std::span<const Edge> inputs) const;

  Pattern pattern;
  Index width;
  Index steps;
  Index iterations;
};

/// Finds the minimum effective task granularity, METG(50%), with one column a rank.
class Sweep {
 public:
  /// Times the task body on its own. Collective.
  explicit Sweep(Pattern pattern);

  /// The least time per step of which half is spent in task bodies. `run` returns a graph's
  /// seconds; where every rank calls this, it must return the same on each.
  double find_metg(const std::function<double(const TaskGraph&)>& run);

  /// Throws unless the ranks ran as many tasks as rank 0 asked for, with the right inputs.
  /// Collective.
  void check() const;

 private:
  double seconds_per_step(const std::function<double(const TaskGraph&)>& run, double task_seconds);

  Pattern pattern_;
  double seconds_per_iteration_;
  Index tasks_asked_ = 0;
};

/// The whole of a program in which every rank calls `run`: sweeps, checks and reports.
void sweep_on_all_ranks(Pattern pattern, const std::function<void(const TaskGraph&)>& run);

}  // namespace bench
