#include "worker/idle_tiles.hpp"

#include <algorithm>

namespace tegula {
namespace {

Index tasks_between(TaskNumber earlier, TaskNumber later) {
  return static_cast<Index>(later) - static_cast<Index>(earlier);
}

/// The tile that is needed last goes first. Of those with no reader in sight, the newest goes:
/// work tends to come back to a value's tiles in the order in which it left them.
double farthest_use_first(const EvictionCandidate& tile) {
  constexpr double beyond_sight = 1e15;
  return tile.next_use ? static_cast<double>(*tile.next_use)
                       : beyond_sight - static_cast<double>(tile.idle_for);
}

}  // namespace

double IdleTiles::score_of(const TileCopy& copy, TaskNumber now) const {
  EvictionCandidate candidate{copy.buffer.size, std::nullopt, tasks_between(copy.last_used, now),
                              copy.slot != nullptr};
  if (copy.first_later_use != nullptr) {
    candidate.next_use = tasks_between(now, copy.first_later_use->job->order.number);
  }
  return policies_ != nullptr && policies_->eviction ? policies_->eviction(candidate)
                                                     : farthest_use_first(candidate);
}

void IdleTiles::offer(const Job& next, const std::function<bool(TileCopy&)>& evict) const {
  std::vector<std::pair<double, TileCopy*>> victims;
  for (TileCopy* copy : tiles_) {
    const Use* use = copy->first_later_use;
    if (use != nullptr && use->job == &next) continue;
    // What has just been received for the next task is about to be read too.
    if (use != nullptr && use->job->order.number == next.order.number &&
        next.order.kind == OrderKind::receive && use->job->order.kind == OrderKind::run) {
      continue;
    }
    victims.emplace_back(score_of(*copy, next.order.number), copy);
  }
  const auto by_score = [](const auto& a, const auto& b) { return a.first < b.first; };
  std::make_heap(victims.begin(), victims.end(), by_score);
  for (; !victims.empty(); victims.pop_back()) {
    std::pop_heap(victims.begin(), victims.end(), by_score);
    if (!evict(*victims.back().second)) return;
  }
}

}  // namespace tegula
