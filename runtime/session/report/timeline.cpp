#include "session/report/timeline.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace tegula::watching {
namespace {

/// Visits a rank's events with their totals: those that were kept, and then the merged ones.
void for_each_event(const RankRecording& rank, const auto& visit) {
  for (const Event& event : rank.events) visit(event, total_of(event), false);
  for (const MergedEvents& merged : rank.merged) visit(merged.whole, merged.total, true);
}

std::optional<Lane> lane_of(const Event& event, bool is_merged) {
  switch (event.kind) {
    case EventKind::task:
      return is_merged || event.place == on_device ? all_threads_lane : event.place;
    case EventKind::send:
    case EventKind::receive:
      return network_lane;
    case EventKind::spill:
    case EventKind::restore:
      return disk_lane;
    default:
      return std::nullopt;
  }
}

/// A box that may still grow.
class OpenBox {
 public:
  explicit OpenBox(const Box& first) : box_(first), shares_{{first.typical, first.total.time}} {}

  bool takes(const Box& next, Nanoseconds grain) const {
    const bool is_hidden = next.lane < 0 && std::midpoint(next.start, next.end) < box_.end;
    return is_hidden || next.end - box_.start < grain;
  }

  void add(const Box& next) {
    box_.start = std::min(box_.start, next.start);
    box_.end = std::max(box_.end, next.end);
    box_.total.add(next.total);
    const auto share = std::find_if(shares_.begin(), shares_.end(), [&next](const Share& known) {
      return known.event->site == next.typical->site && known.event->kernel == next.typical->kernel;
    });
    if (share == shares_.end()) {
      shares_.push_back({next.typical, next.total.time});
    } else {
      share->time += next.total.time;
    }
  }

  Box close() {
    const auto by_time = [](const Share& a, const Share& b) { return a.time < b.time; };
    box_.typical = std::max_element(shares_.begin(), shares_.end(), by_time)->event;
    return box_;
  }

 private:
  struct Share {
    const Event* event;
    Nanoseconds time;
  };

  Box box_;
  std::vector<Share> shares_;
};

std::vector<Box> lay_out(const RankRecording& rank, Nanoseconds grain) {
  std::vector<Box> boxes;
  std::map<Lane, OpenBox> open;
  for_each_event(rank, [&](const Event& event, const Total& total, bool is_merged) {
    const std::optional<Lane> lane = lane_of(event, is_merged);
    if (!lane) return;
    const Box next{*lane, event.start, event.end, total, &event};
    const auto [entry, is_first] = open.try_emplace(*lane, next);
    if (is_first) return;
    if (entry->second.takes(next, grain)) return entry->second.add(next);
    boxes.push_back(std::exchange(entry->second, OpenBox(next)).close());
  });
  for (auto& entry : open) boxes.push_back(entry.second.close());
  return boxes;
}

}  // namespace

std::vector<std::vector<Box>> lay_out_timelines(const Recording& recording, Index most_boxes) {
  const Index share = most_boxes / std::ssize(recording.ranks);
  std::vector<std::vector<Box>> timelines;
  for (const RankRecording& rank : recording.ranks) {
    // A lane that is full has about a box for each grain.
    Nanoseconds grain = std::ssize(rank.events) <= share ? 0 : recording.length / share / 4;
    std::vector<Box> boxes = lay_out(rank, grain);
    while (std::ssize(boxes) > share && grain <= recording.length) {
      grain = std::max(2 * grain, recording.length / share + 1);
      boxes = lay_out(rank, grain);
    }
    timelines.push_back(std::move(boxes));
  }
  return timelines;
}

std::vector<MemoryLevel> memory_levels(const RankRecording& rank, Nanoseconds length,
                                       Index stretches) {
  struct Stretch {
    MemoryLevel highest;
    MemoryLevel last;
  };
  std::map<Index, Stretch> by_time;
  for_each_event(rank, [&](const Event& event, const Total& /*total*/, bool /*is_merged*/) {
    if (event.kind != EventKind::memory) return;
    const MemoryLevel level{event.start, event.amount};
    Stretch& stretch =
        by_time.try_emplace(event.start / (length / stretches + 1), Stretch{level, level})
            .first->second;
    if (level.bytes > stretch.highest.bytes) stretch.highest = level;
    stretch.last = level;
  });
  std::vector<MemoryLevel> levels;
  for (const auto& [index, stretch] : by_time) {
    levels.push_back(stretch.highest);
    if (stretch.last.from > stretch.highest.from) levels.push_back(stretch.last);
  }
  return levels;
}

}  // namespace tegula::watching
