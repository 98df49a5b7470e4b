#include "session/trace/collector.hpp"

#include <algorithm>
#include <limits>

namespace tegula::watching {
namespace {

/// The site of tasks that the manager has not told of.
constexpr SiteId unknown_site = 0;
/// Bounds the coordinates and producers that are kept, for tasks with very many inputs.
constexpr Index most_words_per_task = 8;

void for_each_event(RankRecording& rank, const auto& visit) {
  for (Event& event : rank.events) visit(event);
  for (MergedEvents& merged : rank.merged) visit(merged.whole);
}

}  // namespace

Collector::Collector(std::vector<RankRecording> ranks, Index most_events)
    : room_(most_events),
      most_events_(most_events),
      mergers_(ranks.size(), EventMerger(std::clamp<Index>(16384 / std::ssize(ranks), 32, 1024))),
      clocks_(ranks.size()) {
  recording_.ranks = std::move(ranks);
  recording_.kernels = kernel_names();
  recording_.sites.emplace_back();
}

SiteId Collector::new_site(const Op& op, JobLine line) {
  const auto site_for = [&](JobLine at, std::optional<SiteId> plain) {
    const auto next = static_cast<SiteId>(recording_.sites.size());
    const auto [site, is_new] =
        sites_by_line_.try_emplace({op.id, at.file, at.number, at.text}, next);
    if (is_new) recording_.sites.push_back({op.name, std::move(at), plain.value_or(next)});
    return site->second;
  };
  return site_for(std::move(line), site_for({}, std::nullopt));
}

SiteId Collector::site_of(const Step& step) {
  if (step.origin != 0) {
    std::shared_ptr<const JobText> job = current_job_text();
    if (job != job_) sites_in_job_.clear();
    job_ = std::move(job);
  }
  const auto [site, is_new] = sites_in_job_.try_emplace({step.op->id, step.origin});
  if (is_new) site->second = new_site(*step.op, job_ ? job_->line_of(step.origin) : JobLine{});
  return site->second;
}

void Collector::placed(const PlacedTask& task) {
  awaited_[task.number] = site_of(task.step);
  if (room_ == 0 || std::ssize(recording_.tasks) >= most_events_) return;
  if (std::ssize(recording_.task_words) > most_words_per_task * most_events_) {
    room_ = 0;
    return;
  }
  keep_facts(task);
}

void Collector::keep_facts(const PlacedTask& task) {
  std::deque<std::uint32_t>& words = recording_.task_words;
  const Coords tile = task.step.grid.coords_of(task.tile);
  TaskFacts facts{task.number, static_cast<std::uint32_t>(words.size()),
                  static_cast<std::uint32_t>(tile.size()), 0};
  for (const Index coord : tile) words.push_back(static_cast<std::uint32_t>(coord));
  for (const TaskNumber producer : task.producers) {
    if (producer == TaskNumber{}) continue;
    words.push_back(static_cast<std::uint32_t>(static_cast<std::uint64_t>(task.number) -
                                               static_cast<std::uint64_t>(producer)));
    ++facts.producers;
  }
  recording_.tasks.push_back(facts);
}

void Collector::count_task(Event& task) {
  task.site = unknown_site;
  if (const auto found = awaited_.find(task.number); found != awaited_.end()) {
    task.site = found->second;
    awaited_.erase(found);
  }
  recording_.activities[{task.site, task.kernel}].add(total_of(task));
  if (task.failed) ++recording_.failed_tasks;
}

void Collector::add(Rank rank, std::span<const Event> events) {
  RankRecording& own = recording_.ranks[static_cast<std::size_t>(rank)];
  for (Event event : events) {
    own.totals[event.kind].add(total_of(event));
    if (event.kind == EventKind::task) count_task(event);
    if (event.kind == EventKind::send || event.kind == EventKind::message) {
      own.bytes_to[event.place] += event.amount;
    }
    if (room_ > 0) {
      --room_;
      own.events.push_back(event);
    } else if (most_events_ > 0) {
      event.site = recording_.sites[event.site].plain;
      mergers_[static_cast<std::size_t>(rank)].add(event);
    }
  }
}

std::map<std::string, Total> Collector::totals_by_op() const {
  std::map<std::string, Total> totals;
  for (const auto& [activity, total] : recording_.activities) {
    totals[recording_.op_of(activity)].add(total);
  }
  return totals;
}

Recording Collector::finish() {
  Nanoseconds first = std::numeric_limits<Nanoseconds>::max();
  for (std::size_t i = 0; i < recording_.ranks.size(); ++i) {
    RankRecording& rank = recording_.ranks[i];
    rank.merged = mergers_[i].merged();
    std::sort(rank.events.begin(), rank.events.end(),
              [](const Event& a, const Event& b) { return a.start < b.start; });
    const ClockOffset clock(clocks_[i]);
    rank.clock_uncertainty = clock.uncertainty();
    for_each_event(rank, [&](Event& event) {
      event.start = clock.aligned(event.start);
      event.end = clock.aligned(event.end);
      first = std::min(first, event.start);
    });
  }
  for (RankRecording& rank : recording_.ranks) {
    for_each_event(rank, [&](Event& event) {
      event.start -= first;
      event.end -= first;
      recording_.length = std::max(recording_.length, event.end);
    });
  }
  return std::move(recording_);
}

}  // namespace tegula::watching
