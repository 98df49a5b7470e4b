#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "session/trace/recording.hpp"

namespace tegula::watching {

/// Sums any number of one rank's events over a bounded number of stretches of time, which double
/// in length as the run goes on.
class EventMerger {
 public:
  explicit EventMerger(Index most_stretches) : most_stretches_(most_stretches) {}

  void add(const Event& event);
  std::vector<MergedEvents> merged() const;

 private:
  Index stretch_of(const Event& event) const;
  void join(const MergedEvents& more);

  Index most_stretches_;
  Nanoseconds origin_ = 0;
  Nanoseconds stretch_length_ = 100'000;
  std::map<std::tuple<Index, EventKind, SiteId, KernelId>, MergedEvents> sums_;
};

}  // namespace tegula::watching
