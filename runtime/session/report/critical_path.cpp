#include "session/report/critical_path.hpp"

#include <algorithm>

namespace tegula::watching {
namespace {

/// The longest chain that ends with a task.
struct Chain {
  PathStep last;
  Nanoseconds time = 0;
  const Chain* before = nullptr;

  TaskNumber number() const { return last.task->number; }
};

std::vector<Chain> tasks_by_number(const Recording& recording) {
  std::vector<Chain> chains;
  for (std::size_t rank = 0; rank < recording.ranks.size(); ++rank) {
    for (const Event& event : recording.ranks[rank].events) {
      if (event.kind == EventKind::task) chains.push_back({{static_cast<Rank>(rank), &event}});
    }
  }
  std::sort(chains.begin(), chains.end(),
            [](const Chain& a, const Chain& b) { return a.number() < b.number(); });
  return chains;
}

const Chain* longer_of(const Chain* best, const Chain& other) {
  return best == nullptr || other.time > best->time ? &other : best;
}

}  // namespace

std::vector<PathStep> find_critical_path(const Recording& recording) {
  // Producers have lower numbers than their readers, so one pass is enough.
  std::vector<Chain> chains = tasks_by_number(recording);
  const Chain* longest = nullptr;
  for (auto chain = chains.begin(); chain != chains.end(); ++chain) {
    if (const TaskFacts* facts = recording.facts_of(chain->number())) {
      for (const TaskNumber producer : recording.producers_of(*facts)) {
        const auto found = std::partition_point(
            chains.begin(), chain, [producer](const Chain& c) { return c.number() < producer; });
        if (found->number() == producer) chain->before = longer_of(chain->before, *found);
      }
    }
    chain->time = total_of(*chain->last.task).time + (chain->before ? chain->before->time : 0);
    longest = longer_of(longest, *chain);
  }
  std::vector<PathStep> path;
  for (; longest != nullptr; longest = longest->before) path.push_back(longest->last);
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace tegula::watching
