#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <vector>

#include "manager/agenda.hpp"
#include "manager/directory.hpp"

namespace tegula {

struct Plan;

/// A task that has been sent and not yet reported.
struct OpenTask {
  TaskNumber number{};  ///< Zero while the ticket is unused.
  Rank rank = no_rank;
  bool awaited = false;
  Goal* goal = nullptr;
  ValueId value{};
  /// Keeps what the task reads on rank 0 alive, and names the task in an error.
  std::shared_ptr<const Step> step;
  Index tile = 0;
  double seconds = 0;
  /// Its share of the look-ahead.
  Index weight = 0;
  /// For a run: its tasks, whose numbers count on from this one.
  const Plan* plan = nullptr;
  /// The producers of its inputs that were unfinished when it was sent.
  boost::container::small_vector<TaskRef, 3> dependencies;
};

/// The unfinished tasks and what each waits on. Workers resolve the edges themselves; the manager
/// follows them to raise the importance of everything beneath a task that the program awaits.
class DependencyTree {
 public:
  /// The caller fills the task in. Its number follows all earlier ones.
  TaskRef open(std::span<const Tile> inputs);
  /// Leaves so many numbers out, for the tasks of a run.
  void skip_numbers(Index count) { last_number_ = advanced(last_number_, count); }
  void close(Ticket ticket);
  OpenTask& operator[](Ticket ticket) { return tasks_[static_cast<std::size_t>(ticket)]; }

  Index unfinished() const { return std::ssize(tasks_) - std::ssize(unused_); }
  /// Null if every open task is later.
  const OpenTask* last_open_up_to(TaskNumber number) const;
  /// Oldest first.
  std::vector<const OpenTask*> open_tasks() const;
  TaskNumber last_number() const { return last_number_; }

  /// Tells the workers of every task beneath this one that is not yet awaited.
  void raise_dependencies(Ticket ticket, Outbox& outbox);
  void raise_goal(const Goal& goal, Outbox& outbox);

 private:
  bool is_open(TaskRef task) const;
  void raise_pending(Outbox& outbox);

  std::vector<OpenTask> tasks_;
  std::vector<Ticket> unused_;
  std::vector<TaskRef> to_raise_;
  TaskNumber last_number_{};
};

}  // namespace tegula
