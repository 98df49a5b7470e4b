#pragma once

#include <vector>

#include "session/trace/recording.hpp"

namespace tegula::watching {

/// A thread's number, or one of these.
using Lane = int;
constexpr Lane all_threads_lane = -1;
constexpr Lane network_lane = -2;
constexpr Lane disk_lane = -3;

/// What a timeline draws as one box: an event, or a run of them.
struct Box {
  Lane lane;
  Nanoseconds start;
  Nanoseconds end;
  Total total;
  /// One of those whose activity took most of the time.
  const Event* typical;
};

/// By rank. Joins neighbours as finely as about `most_boxes` in all allow; long events stay whole.
std::vector<std::vector<Box>> lay_out_timelines(const Recording& recording, Index most_boxes);

struct MemoryLevel {
  Nanoseconds from;
  Index bytes;
};

/// A rank's memory as steps. Each of `stretches` of time keeps its highest and its last level.
std::vector<MemoryLevel> memory_levels(const RankRecording& rank, Nanoseconds length,
                                       Index stretches);

}  // namespace tegula::watching
