#pragma once

#include <vector>

#include <tegula/shape.hpp>

#include "base/ids.hpp"

namespace tegula {

/// What the manager knows of one rank.
struct RankFacts {
  int machine = 0;  ///< Equal for ranks that share memory.
  Index threads = 1;
  Index budget = 0;
};

/// The ranks, and rough costs. The costs steer placement and nothing else.
struct Cluster {
  std::vector<RankFacts> ranks;
  double flops_per_second = 40e9;
  double memory_bytes_per_second = 10e9;
  double machine_bytes_per_second = 5e9;
  double network_bytes_per_second = 1e9;
  /// Between a host and its device.
  double device_bytes_per_second = 12e9;
  double seconds_per_task = 1e-6;
  double seconds_per_message = 5e-6;

  Rank size() const { return static_cast<Rank>(ranks.size()); }
  const RankFacts& operator[](Rank rank) const { return ranks[static_cast<std::size_t>(rank)]; }
};

/// How many tasks and transfers may be unfinished.
Index look_ahead_for(const Cluster& cluster);
/// How many of them the manager places before it sends its batches.
Index tasks_per_turn(const Cluster& cluster, Index look_ahead);
/// What a rank spends on records for each tile that it holds.
Index record_bytes_at(Rank rank, Index ranks);

}  // namespace tegula
