#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <span>

#include "manager/manager.hpp"
#include "session/trace/clock_offset.hpp"
#include "session/trace/event_merger.hpp"
#include "session/trace/recording.hpp"

namespace tegula::watching {

/// On rank 0: joins the ranks' events with what the manager knew of each task, in bounded memory.
class Collector {
 public:
  /// Keeps the first `most_events` one by one, and merges the rest.
  Collector(std::vector<RankRecording> ranks, Index most_events);

  void placed(const PlacedTask& task);
  void add(Rank rank, std::span<const Event> events);
  ClockReadings& clock_of(Rank rank) { return clocks_[static_cast<std::size_t>(rank)]; }

  /// Of the tasks so far, by the name of their op.
  std::map<std::string, Total> totals_by_op() const;
  /// Puts all ranks on rank 0's clock. Nothing may be called afterwards.
  Recording finish();

 private:
  SiteId site_of(const Step& step);
  SiteId new_site(const Op& op, JobLine line);
  void keep_facts(const PlacedTask& task);
  void count_task(Event& task);

  Recording recording_;
  /// How many more events may be kept.
  Index room_;
  Index most_events_;
  std::vector<EventMerger> mergers_;
  std::vector<ClockReadings> clocks_;
  /// Tasks that have been placed, and whose events have not come.
  tsl::robin_map<TaskNumber, SiteId, SpreadHash> awaited_;

  std::shared_ptr<const JobText> job_;
  std::map<std::pair<OpId, Origin>, SiteId> sites_in_job_;
  std::map<std::tuple<OpId, std::string, std::size_t, std::string>, SiteId> sites_by_line_;
};

}  // namespace tegula::watching
