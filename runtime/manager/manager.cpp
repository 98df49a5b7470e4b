#include "manager/manager.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace tegula {
namespace {

FailurePtr word_failure(const OpenTask& task, Rank rank, const Fault& fault) {
  const Step& step = *task.step;
  const Coords tile = step.grid.coords_of(task.tile);
  const std::string message =
      fmt::format("{}: {} (in tile {} on rank {})", step.op->name, fault.message,
                  to_string({tile.begin(), tile.end()}), rank);
  return std::make_shared<Failure>(Failure{{fault.kind, message, step.origin}, task.value});
}

}  // namespace

Manager::Manager(Cluster cluster, std::shared_ptr<const Policies> policies, Index look_ahead)
    : cluster_(std::move(cluster)),
      look_ahead_(look_ahead),
      tasks_per_turn_(tasks_per_turn(cluster_, look_ahead)),
      outbox_(cluster_.size()),
      directory_(cluster_, outbox_),
      placement_(cluster_, directory_, std::move(policies)),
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
  drop_spare_tiles();
  for (Rank rank = 0; rank < cluster_.size(); ++rank) {
    outbox_.to(rank).cancel_through = tree_.last_number();
  }
}

void Manager::await(const Outcome& outcome) {
  if (const Goal* goal = agenda_.await(outcome)) tree_.raise_goal(*goal, outbox_);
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
    goal.waits_its_turn = goal.waits_its_turn || value.made.contains(goal.next_tile);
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

void Manager::make_room(Rank rank, const TaskRequest& task) {
  // The rest of the budget lets a worker fetch and run ahead.
  const Index limit = cluster_[rank].budget / 8 * 5;
  Index needed = task.hints.scratch;
  for (const Index bytes : task.output_bytes) needed += bytes;
  for (const Tile& input : task.inputs) {
    if (TileRecord::of(input).copy_at(rank) == nullptr) needed += input.bytes();
  }
  while (directory_.bytes_at(rank) + needed > limit &&
         (directory_.drop_replica(rank, task.inputs) || tiler_.drop_cached_tile())) {
  }
}

void Manager::take(const TaskRequest& task, std::span<Tile> outputs) {
  const Placement::Choice choice = placement_.place(task);
  make_room(choice.rank, task);
  Goal& goal = *goal_being_tiled_;
  const TaskRef ref = tree_.open(task.inputs);
  OpenTask& open = tree_[ref.ticket];
  open.rank = choice.rank;
  open.awaited = goal.awaited;
  open.goal = &goal;
  open.value = task.value;
  open.step = task.step;
  open.tile = task.tile;
  open.seconds = choice.seconds;
  if (goal.awaited) tree_.raise_dependencies(ref.ticket, outbox_);

  // Fetching writes orders of its own, so all of it comes before this order's arrays.
  boost::container::small_vector<CopyId, 4> copies;
  open.weight = 1 + std::ssize(task.inputs) / 8 + std::ssize(task.arguments) / 128;
  for (const Tile& input : task.inputs) {
    // Small tiles travel unasked, so the look-ahead is what bounds them.
    if (TileRecord::of(input).copy_at(choice.rank) == nullptr) ++open.weight;
    copies.push_back(directory_.fetch(TileRecord::of(input), choice.rank, ref.number));
  }
  Batch& batch = outbox_.to(choice.rank);
  batch.inputs.insert(batch.inputs.end(), copies.begin(), copies.end());
  batch.arguments.insert(batch.arguments.end(), task.arguments.begin(), task.arguments.end());
  batch.orders.push_back(
      {.number = ref.number,
       .scratch = task.hints.scratch,
       .flops = static_cast<Index>(task.hints.flops),
       .ticket = ref.ticket,
       .importance = task.hints.importance + (goal.awaited ? awaited_importance : 0),
       .input_count = static_cast<std::uint32_t>(copies.size()),
       .output_count = static_cast<std::uint32_t>(outputs.size()),
       .argument_count = static_cast<std::uint32_t>(task.arguments.size()),
       .reuse = task.hints.reuse,
       .kernel = task.kernel,
       .is_object = task.hints.makes_object});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    TileRecord& tile = directory_.create(choice.rank, task.output_bytes[i]);
    tile.producer = ref;
    tile.ready_at = choice.done_at;
    tile.is_object = i == 0 && task.hints.makes_object;
    outputs[i] = Tile(&tile);
  }
  if (observer_) tell_observer(open, task.inputs);
  ++tasks_placed_;
  ++goal.unfinished_tasks;
  allowance_ -= open.weight;
  weight_under_way_ += open.weight;
  seconds_placed_ += choice.seconds;
}

void Manager::tell_observer(const OpenTask& task, std::span<const Tile> inputs) const {
  boost::container::small_vector<TaskNumber, 4> producers;
  for (const Tile& input : inputs) producers.push_back(TileRecord::of(input).producer.number);
  observer_({task.number, task.rank, *task.step, task.tile, {producers.data(), producers.size()}});
}

void Manager::move_to(const Tile& tile, Rank rank) {
  directory_.move(TileRecord::of(tile), rank, tree_.last_number());
}

Rank Manager::owner_of(const Grid& grid, Index tile) const {
  return placement_.owner_of(grid, tile);
}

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
    if (!known.failure) known.failure = word_failure(task, known.rank, known.fault);
    failure = known.failure;
  }
  tiler_.fail(task.value, failure);
  agenda_.fail(*task.goal, failure);
  finish(ticket);
  return true;
}

void Manager::drop_spare_tiles() {
  while (tiler_.drop_cached_tile()) {
  }
  for (Rank rank = 0; rank < cluster_.size(); ++rank) {
    while (directory_.drop_replica(rank, {})) {
    }
  }
}

void Manager::receive(Rank from, const Report& report) {
  for (const Ticket ticket : report.finished) finish(ticket);
  if (report.failed.empty() && report.faults.empty()) return;
  for (const Fault& fault : report.faults) faults_[fault.cause] = {from, fault, nullptr};
  // The task at which a fault arose is in the fault's own report, and so gives it its words.
  awaiting_cause_.insert(awaiting_cause_.begin(), report.failed.begin(), report.failed.end());
  std::erase_if(awaiting_cause_, [this](const FailedTask& failed) { return try_to_fail(failed); });
  // A replica or a cached tile may be what failed, and can be had again.
  drop_spare_tiles();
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
