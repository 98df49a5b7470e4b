#include "session/trace/event_merger.hpp"

#include <algorithm>
#include <utility>

namespace tegula::watching {

Index EventMerger::stretch_of(const Event& event) const {
  return std::max<Nanoseconds>(0, event.start - origin_) / stretch_length_;
}

void EventMerger::add(const Event& event) {
  if (sums_.empty()) origin_ = event.start;
  while (stretch_of(event) >= most_stretches_) {
    stretch_length_ *= 2;
    for (const auto& finer : std::exchange(sums_, {})) join(finer.second);
  }
  join({event, total_of(event)});
}

void EventMerger::join(const MergedEvents& more) {
  const Event& event = more.whole;
  const auto [entry, is_new] =
      sums_.try_emplace({stretch_of(event), event.kind, event.site, event.kernel}, more);
  if (is_new) return;
  Event& whole = entry->second.whole;
  whole.start = std::min(whole.start, event.start);
  whole.end = std::max(whole.end, event.end);
  whole.amount = std::max(whole.amount, event.amount);
  entry->second.total.add(more.total);
}

std::vector<MergedEvents> EventMerger::merged() const {
  std::vector<MergedEvents> all;
  all.reserve(sums_.size());
  for (const auto& entry : sums_) all.push_back(entry.second);
  std::sort(all.begin(), all.end(), [](const MergedEvents& a, const MergedEvents& b) {
    return a.whole.start < b.whole.start;
  });
  return all;
}

}  // namespace tegula::watching
