#include "manager/cluster.hpp"

#include <algorithm>

#include "task/messages.hpp"

namespace tegula {

Index look_ahead_for(const Cluster& cluster) {
  // Further would only push the tasks' records out of the cache.
  constexpr Index per_thread = 512;
  // The cap keeps the manager's records within the fixed allowance beside the budget.
  constexpr Index most_threads = 128;
  Index threads = 0;
  for (const RankFacts& facts : cluster.ranks) threads += facts.threads;
  return per_thread * std::clamp<Index>(threads, 2, most_threads);
}

Index tasks_per_turn(const Cluster& cluster, Index look_ahead) {
  constexpr Index tasks_per_batch = 256;
  return std::clamp<Index>(look_ahead / 2, 1, tasks_per_batch * cluster.size());
}

Index record_bytes_at(Rank rank, Index ranks) {
  // The manager has records of every rank's tiles, and ranks hold about equally many.
  return worker_record_bytes + (rank == manager_rank ? manager_record_bytes * ranks : 0);
}

}  // namespace tegula
