#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/origins.hpp"
#include "session/trace/event.hpp"

namespace tegula::watching {

/// An op, and the line of the job that called it.
struct Site {
  /// Empty for tasks that the manager did not place one by one.
  std::string op{};
  JobLine line{};
  /// The same op with no line.
  SiteId plain = 0;
};

/// The tasks of one site that run one kernel.
struct Activity {
  bool operator<(const Activity& other) const {
    return site != other.site ? site < other.site : kernel < other.kernel;
  }

  SiteId site = 0;
  KernelId kernel{};
};

struct Total {
  void add(const Total& other) {
    count += other.count;
    time += other.time;
    amount += other.amount;
  }

  Index count = 0;
  Nanoseconds time = 0;
  /// Flops for tasks, and otherwise bytes.
  double amount = 0;
};

inline Total total_of(const Event& event) {
  return {1, event.end - event.start, static_cast<double>(event.amount)};
}

/// Events of one kind, op and kernel that started in one stretch of time.
struct MergedEvents {
  /// From the first start to the last end, with the largest amount.
  Event whole;
  Total total;
};

struct RankRecording {
  std::string host{};
  Index threads = 1;
  Index budget = 0;
  Nanoseconds clock_uncertainty = 0;
  /// Both in the order of their starts.
  std::deque<Event> events{};
  std::vector<MergedEvents> merged{};
  /// These two count merged events too. `bytes_to` has tiles and messages, by the rank they go to.
  std::map<EventKind, Total> totals{};
  std::map<Rank, Index> bytes_to{};
};

/// What the manager knew of a task. Its tile's coordinates are in `Recording::task_words`, followed
/// by how far each of its producers' numbers lies before its own.
struct TaskFacts {
  TaskNumber number;
  std::uint32_t first_word;
  std::uint32_t axes;
  std::uint32_t producers;
};

/// A session as rank 0 saw it, on one clock that starts with the first event.
struct Recording {
  /// The kernel's name stands in for an op that is not known.
  const std::string& op_of(Activity activity) const;
  const std::string& kernel_of(Activity activity) const;
  /// "matmul (gemm)", or one name where they are the same.
  std::string title_of(Activity activity) const;

  /// Null if they were not kept.
  const TaskFacts* facts_of(TaskNumber number) const;
  /// "0,3"
  std::string tile_of(const TaskFacts& task) const;
  std::vector<TaskNumber> producers_of(const TaskFacts& task) const;

  Index kept_events() const;
  Index merged_events() const;

  std::vector<RankRecording> ranks;
  Nanoseconds length = 0;
  std::vector<Site> sites;
  std::vector<std::string> kernels;
  /// Of all tasks, merged or not.
  std::map<Activity, Total> activities;
  /// In the order of their numbers.
  std::deque<TaskFacts> tasks;
  std::deque<std::uint32_t> task_words;
  Index failed_tasks = 0;
};

}  // namespace tegula::watching
