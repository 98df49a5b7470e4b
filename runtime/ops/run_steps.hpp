#pragma once

#include "graph/graph.hpp"
#include "graph/trace.hpp"

namespace tegula {

/// What `Graph::add_run` takes to run `trace`.
RunSteps run_steps_of(Trace trace);

/// While one exists, each run of a compiled function begins at the rank after the last that the run
/// before it used, so that runs of few shards still keep all ranks busy. The program must itself
/// limit how many are under way.
class RunsInTurn {
 public:
  RunsInTurn() : outer_(std::exchange(newest, this)) {}
  RunsInTurn(const RunsInTurn&) = delete;
  RunsInTurn& operator=(const RunsInTurn&) = delete;
  ~RunsInTurn() { newest = outer_; }

  /// Null if there is none.
  static RunsInTurn* current() { return newest; }
  /// The first rank of a run of so many shards.
  Rank take(Index shards) {
    return std::exchange(next_, static_cast<Rank>((next_ + shards) % session_ranks()));
  }

 private:
  static inline thread_local RunsInTurn* newest = nullptr;

  RunsInTurn* outer_;
  Rank next_ = 0;
};

}  // namespace tegula
