#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "manager/agenda.hpp"
#include "manager/dependency_tree.hpp"
#include "manager/fiber.hpp"
#include "manager/launcher.hpp"

namespace tegula {

/// How far the work has come since the manager was last idle.
struct ManagerProgress {
  double fraction = 0;
  Index tasks_finished = 0;
  std::string op;
};

/// A task as it is sent, for a trace.
struct PlacedTask {
  TaskNumber number;
  Rank rank;
  const Step& step;
  Index tile;
  /// The tasks that make its inputs.
  std::span<const TaskNumber> producers;
};

/// Decides what every rank is to do. Holds no threads, sockets or clock: events come in as calls,
/// and batches go out through `outbox`.
class Manager final : TaskSink {
 public:
  /// About `look_ahead` tasks and transfers are unfinished at most.
  Manager(Cluster cluster, std::shared_ptr<const Policies> policies, Index look_ahead);

  // The inbox.
  void submit(Submission submission);
  void await(const Outcome& outcome);
  void receive(Rank from, const Report& report);
  void committed(const FailurePtr& failure) { agenda_.committed(failure); }

  /// Whether `advance` would place tasks.
  bool can_advance() const;
  /// Places about a batch of tasks for each rank.
  void advance();
  /// What is to be sent: first these, which the sender clears, and then the outbox.
  std::vector<Launcher::Dispatch>& dispatches() { return launcher_.dispatches(); }
  Outbox& outbox() { return writer_.outbox(); }
  /// Call after any event. See `Agenda::retire`.
  std::unique_ptr<Effect> retire() { return agenda_.retire(); }
  FailurePtr take_failure(const Outcome& outcome) { return agenda_.take_failure(outcome); }

  /// Has `observer` called for each task from now on; an empty one ends that.
  void observe(std::function<void(const PlacedTask&)> observer) { observer_ = std::move(observer); }
  /// The tasks that have been sent and not reported, oldest first.
  std::vector<const OpenTask*> unfinished_tasks() const { return tree_.open_tasks(); }
  Rank rank_count() const { return cluster_.size(); }
  /// A run of a plan counts as one.
  Index tasks_placed() const { return tasks_placed_; }

  bool idle() const { return agenda_.empty() && inbox_.empty(); }
  /// None while it is idle.
  std::optional<ManagerProgress> progress() const;
  /// The values that it knows; none once every handle is gone and it is idle.
  std::size_t value_count() const { return tiler_.value_count(); }

 private:
  struct Letter {
    Submission submission;
    std::vector<Goal*> goals;
  };
  struct KnownFault {
    Rank rank;
    Fault fault;
    /// Worded for the first task that it stopped.
    FailurePtr failure;
  };

  void wait_for_room() override;
  void take(const TaskRequest& task, std::span<Tile> outputs) override;
  void move_to(const Tile& tile, Rank rank) override;
  Rank owner_of(const Grid& grid, Index tile) const override;

  RankLayout layout_of(const Grid& grid) const override { return writer_.layout_of(grid); }
  void on_behalf_of(ValueId run, const std::function<void()>& start) override;
  bool launch(const RunRequest& request, Tiles& blocks) override;
  Tile borrow(const Tile& block, Index tile) override { return launcher_.borrow(block, tile); }

  /// The fiber's body.
  [[noreturn]] void tile_forever();
  void read_inbox();
  void tile_next(Goal& goal);
  void cancel();
  /// Counts a task or a run that has been filled in as sent.
  void count_as_sent(OpenTask& task);
  void tell_observer(const Plan& plan, TaskNumber first) const;
  /// Null unless the fault arose in a run that is still open.
  FailurePtr word_fault_of_run(Rank rank, const Fault& fault) const;
  void tell_observer(const OpenTask& task, std::span<const Tile> inputs) const;
  void finish(Ticket ticket);
  /// False if the cause has not been reported yet.
  bool try_to_fail(const FailedTask& failed);

  Cluster cluster_;
  Index look_ahead_;
  Index tasks_per_turn_;
  OrderWriter writer_;
  Launcher launcher_;
  Tiler tiler_;
  Agenda agenda_;
  DependencyTree tree_;
  std::deque<Letter> inbox_;

  Goal* goal_being_tiled_ = nullptr;
  Index weight_under_way_ = 0;
  Index allowance_ = 0;
  FailurePtr cancellation_;
  std::map<Cause, KnownFault> faults_;
  std::vector<FailedTask> awaiting_cause_;

  std::function<void(const PlacedTask&)> observer_;
  Index tasks_placed_ = 0;
  Tiler::Progress tiles_when_idle_;
  double seconds_placed_ = 0;
  double seconds_finished_ = 0;
  Index tasks_finished_ = 0;
  const Op* last_finished_op_ = nullptr;

  Fiber fiber_;
};

}  // namespace tegula
