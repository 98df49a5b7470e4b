#include "manager/manager.hpp"

#include <algorithm>

#include "base/error_origin.hpp"
#include "base/fail.hpp"

namespace tegula {
namespace {

FailurePtr word_failure(const Step& step, Index index, ValueId value, Rank rank,
                        const Fault& fault) {
  const Coords tile = step.grid.coords_of(index);
  const std::string message =
      fmt::format("{}: {} (in tile {} on rank {})", step.op->name, fault.message,
                  to_string({tile.begin(), tile.end()}), rank);
  return std::make_shared<Failure>(
      Failure{ErrorAccess::arisen_at(step.origin, {fault.kind, message}), value});
}

}  // namespace

Manager::Manager(Cluster cluster, std::shared_ptr<const Policies> policies, Index look_ahead)
    : cluster_(std::move(cluster)),
      look_ahead_(look_ahead),
      tasks_per_turn_(tasks_per_turn(cluster_, look_ahead)),
      writer_(cluster_, policies),
      launcher_(cluster_, std::move(policies), writer_),
      tiler_(*this),
      cancellation_(std::make_shared<Failure>(
          Failure{{ErrorKind::cancelled, "the work for this value was cancelled"}, {}})),
      fiber_([this] { tile_forever(); }) {}

void Manager::submit(Submission submission) {
  if (idle()) {
    tiles_when_idle_ = tiler_.progress();
    seconds_placed_ = seconds_finished_ = 0;
    tasks_finished_ = 0;
  }
  Letter& letter = inbox_.emplace_back(Letter{std::move(submission), {}});
  for (Demand& demand : letter.submission.demands) {
    letter.goals.push_back(&agenda_.add(std::move(demand)));
  }
  if (letter.submission.cancel) cancel();
}

void Manager::cancel() {
  for (Letter& letter : inbox_) letter.submission.cancel = true;
  agenda_.cancel_all(cancellation_);
  tiler_.fail_unfinished(cancellation_);
  writer_.drop_spare_tiles(tiler_);
  for (Rank rank = 0; rank < cluster_.size(); ++rank) {
    outbox().to(rank).cancel_through = tree_.last_number();
  }
}

void Manager::await(const Outcome& outcome) {
  if (const Goal* goal = agenda_.await(outcome)) tree_.raise_goal(*goal, outbox());
}

bool Manager::can_advance() const {
  if (!inbox_.empty() && goal_being_tiled_ == nullptr) return true;
  return agenda_.next_to_tile() != nullptr && weight_under_way_ + tasks_per_turn_ <= look_ahead_;
}

void Manager::advance() {
  allowance_ = std::min(tasks_per_turn_, look_ahead_ - weight_under_way_);
  fiber_.resume();
}

void Manager::tile_forever() {
  for (;;) {
    read_inbox();
    Goal* goal = agenda_.next_to_tile();
    if (goal == nullptr || allowance_ <= 0) {
      fiber_.suspend();
    } else {
      tile_next(*goal);
    }
  }
}

void Manager::read_inbox() {
  for (; !inbox_.empty(); inbox_.pop_front()) {
    auto& [submission, goals] = inbox_.front();
    for (NewValue& value : submission.values) tiler_.add(std::move(value));
    if (submission.cancel) tiler_.fail_unfinished(cancellation_);
    for (Goal* goal : goals) {
      const std::optional<ValueId>& value = goal->demand.value;
      agenda_.open(*goal, value ? &tiler_.begin_demand(*value) : nullptr);
    }
    for (const ValueId value : submission.freed) tiler_.free(value);
  }
  tiler_.clear_failed();
}

void Manager::tile_next(Goal& goal) {
  TiledValue& value = *goal.value;
  const bool wanted =
      value.held || !value.readers.empty() || goal.demand.outcome || goal.demand.effect;
  if (wanted && !goal.failure && goal.next_tile < value.how->grid.tile_count()) {
    // A run's tasks belong to its own goal, whoever started it, and so not to its results' goals.
    const Op* op = value.how->op;
    goal.waits_its_turn = goal.waits_its_turn || op == &result_op() ||
                          (op != &run_op() && value.made.contains(goal.next_tile));
    goal_being_tiled_ = &goal;
    const FailurePtr failure = tiler_.make(value, goal.next_tile++);
    goal_being_tiled_ = nullptr;
    if (failure) agenda_.fail(goal, failure);
    return;
  }
  tiler_.end_demand(value);
  agenda_.finish_tiling(goal);
}

void Manager::wait_for_room() {
  while (allowance_ <= 0) fiber_.suspend();
}

void Manager::count_as_sent(OpenTask& task) {
  task.goal = goal_being_tiled_;
  ++task.goal->unfinished_tasks;
  ++tasks_placed_;
  allowance_ -= task.weight;
  weight_under_way_ += task.weight;
  seconds_placed_ += task.seconds;
}

void Manager::take(const TaskRequest& task, std::span<Tile> outputs) {
  const Placement::Choice choice = writer_.place(task, tiler_);
  const TaskRef ref = tree_.open(task.inputs);
  OpenTask& open = tree_[ref.ticket];
  open.rank = choice.rank;
  open.awaited = goal_being_tiled_->awaited;
  open.value = task.value;
  open.step = task.step;
  open.tile = task.tile;
  open.seconds = choice.seconds;
  if (open.awaited) tree_.raise_dependencies(ref.ticket, outbox());
  if (observer_) tell_observer(open, task.inputs);
  open.weight = writer_.write(task, choice, ref, open.awaited ? awaited_importance : 0, outputs);
  count_as_sent(open);
}

void Manager::on_behalf_of(ValueId run, const std::function<void()>& start) {
  Goal* own = agenda_.first_to_tile_for(run);
  Goal* outer = std::exchange(goal_being_tiled_, own != nullptr ? own : goal_being_tiled_);
  start();
  goal_being_tiled_ = outer;
}

bool Manager::launch(const RunRequest& request, Tiles& blocks) {
  InstalledPlan* installed = launcher_.plan_for(request.run.how, observer_ != nullptr);
  if (installed == nullptr) return false;
  const Plan& plan = installed->plan;
  for (Rank rank = 0; rank < (plan.is_local ? 1 : cluster_.size()); ++rank) {
    writer_.make_room(rank, plan.peak_bytes[static_cast<std::size_t>(rank)], {}, tiler_);
  }
  const Launcher::Operands operands = launcher_.read_operands(*installed, request);
  const TaskRef ref = tree_.open({});
  tree_.skip_numbers(std::ssize(plan.tasks));
  OpenTask& open = tree_[ref.ticket];
  open.rank = manager_rank;
  // Workers cannot raise a run.
  open.awaited = true;
  open.value = request.run.id;
  open.step = request.run.how;
  open.tile = 0;
  open.seconds = plan.seconds;
  // However long it is, the next run may overlap it.
  open.weight = std::clamp<Index>(plan.weight, 1, std::max<Index>(1, look_ahead_ / 2));
  open.plan = &plan;
  launcher_.launch(*installed, request, operands, ref, blocks);
  if (observer_) tell_observer(plan, ref.number);
  count_as_sent(open);
  return true;
}

void Manager::tell_observer(const Plan& plan, TaskNumber first) const {
  std::vector<TaskNumber> producers;
  TaskNumber number = first;
  for (const Plan::Task& task : plan.tasks) {
    producers.clear();
    for (const TaskNumber producer : task.producers) {
      producers.push_back(advanced(first, static_cast<Index>(producer)));
    }
    observer_({number, task.rank, *task.step, task.tile, producers});
    number = successor(number);
  }
}

void Manager::tell_observer(const OpenTask& task, std::span<const Tile> inputs) const {
  boost::container::small_vector<TaskNumber, 4> producers;
  for (const Tile& input : inputs) producers.push_back(TileRecord::of(input).producer.number);
  observer_({task.number, task.rank, *task.step, task.tile, {producers.data(), producers.size()}});
}

void Manager::move_to(const Tile& tile, Rank rank) {
  writer_.move(tile, rank, tree_.last_number());
}

Rank Manager::owner_of(const Grid& grid, Index tile) const { return writer_.owner_of(grid, tile); }

void Manager::finish(Ticket ticket) {
  const OpenTask& task = tree_[ticket];
  Goal& goal = *task.goal;
  seconds_finished_ += task.seconds;
  last_finished_op_ = task.step->op;
  ++tasks_finished_;
  weight_under_way_ -= task.weight;
  tree_.close(ticket);
  agenda_.finish_task(goal);
}

bool Manager::try_to_fail(const FailedTask& failed) {
  const auto ticket = static_cast<Ticket>(failed.ticket);
  const OpenTask& task = tree_[ticket];
  FailurePtr failure = cancellation_;
  if (failed.cause != Cause::cancelled) {
    const auto found = faults_.find(failed.cause);
    if (found == faults_.end()) return false;
    KnownFault& known = found->second;
    if (!known.failure) {
      known.failure = word_failure(*task.step, task.tile, task.value, known.rank, known.fault);
    }
    failure = known.failure;
  }
  tiler_.fail(task.value, failure);
  agenda_.fail(*task.goal, failure);
  finish(ticket);
  return true;
}

FailurePtr Manager::word_fault_of_run(Rank rank, const Fault& fault) const {
  const OpenTask* run = tree_.last_open_up_to(fault.task);
  if (run == nullptr || run->plan == nullptr) return nullptr;
  const auto position =
      static_cast<std::size_t>(fault.task) - static_cast<std::size_t>(run->number);
  if (position >= run->plan->tasks.size()) return nullptr;
  const Plan::Task& task = run->plan->tasks[position];
  return word_failure(*task.step, task.tile, run->value, rank, fault);
}

void Manager::receive(Rank from, const Report& report) {
  for (const Ticket ticket : report.finished) finish(ticket);
  if (report.failed.empty() && report.faults.empty()) return;
  for (const Fault& fault : report.faults) {
    faults_[fault.cause] = {from, fault, word_fault_of_run(from, fault)};
  }
  // The task at which a fault arose is in the fault's own report, and so gives it its words.
  awaiting_cause_.insert(awaiting_cause_.begin(), report.failed.begin(), report.failed.end());
  std::erase_if(awaiting_cause_, [this](const FailedTask& failed) { return try_to_fail(failed); });
  // A replica or a cached tile may be what failed, and can be had again.
  writer_.drop_spare_tiles(tiler_);
}

std::optional<ManagerProgress> Manager::progress() const {
  if (idle()) return std::nullopt;
  const Tiler::Progress tiles = tiler_.progress();
  // One more tile, for the one whose rule is running.
  const auto made = static_cast<double>(tiles.made - tiles_when_idle_.made + 1);
  const auto known = static_cast<double>(tiles.known - tiles_when_idle_.known + 1);
  const double tiled = agenda_.next_to_tile() == nullptr ? 1 : std::min(1.0, made / known);
  return ManagerProgress{seconds_placed_ > 0 ? tiled * seconds_finished_ / seconds_placed_ : 0,
                         tasks_finished_, last_finished_op_ ? last_finished_op_->name : ""};
}

}  // namespace tegula
