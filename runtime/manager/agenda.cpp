#include "manager/agenda.hpp"

#include <algorithm>

namespace tegula {

Goal& Agenda::add(Demand demand) {
  return goals_.emplace_back(Goal{.demand = std::move(demand), .sequence = next_sequence_++});
}

void Agenda::open(Goal& goal, TiledValue* value) {
  goal.value = value;
  goal.is_tiled = value == nullptr;

  if (value != nullptr) to_tile_.push(goal);
}

Goal* Agenda::first_to_tile_for(ValueId value) {
  const auto found = std::find_if(goals_.begin(), goals_.end(), [value](const Goal& goal) {
    return goal.value != nullptr && goal.demand.value == value;
  });
  return found == goals_.end() ? nullptr : &*found;
}

void Agenda::finish_tiling(Goal& goal) {
  to_tile_.erase(goal);
  goal.value = nullptr;
  goal.is_tiled = true;
  settle_if_finished(goal);
}

void Agenda::finish_task(Goal& goal) {
  --goal.unfinished_tasks;
  settle_if_finished(goal);
}

void Agenda::settle_if_finished(Goal& goal) {
  if (goal.is_tiled && goal.unfinished_tasks == 0 && !goal.waits_its_turn && goal.demand.outcome) {
    goal.demand.outcome->settle(goal.failure);
  }
}

void Agenda::fail(Goal& goal, const FailurePtr& failure) {
  if (!goal.failure) goal.failure = failure;
}

Goal* Agenda::await(const Outcome& outcome) {
  const auto found = std::find_if(goals_.rbegin(), goals_.rend(), [&outcome](const Goal& goal) {
    return goal.demand.outcome.get() == &outcome;
  });
  if (found == goals_.rend() || !found->demand.value) return nullptr;
  found->awaited = true;
  if (IndexedHeap<Goal>::contains(*found)) to_tile_.update(*found);
  return &*found;
}

void Agenda::cancel_all(const FailurePtr& cancellation) {
  for (Goal& goal : goals_) {
    goal.cancelled = true;
    if (goal.demand.value && !goal.is_tiled) fail(goal, cancellation);
  }
}

void Agenda::note_failure(const Goal& goal) {
  if (goal.failure->error.kind() == ErrorKind::cancelled) return;
  const ValueId value = goal.failure->value;
  const auto seen = seen_at_.find(value);
  // To save a value that is known to have failed is a new mistake.
  if (seen != seen_at_.end() && !(goal.demand.effect && goal.sequence >= seen->second)) {
    first_trusted_effect_ = std::max(first_trusted_effect_, seen->second);
  } else if (std::none_of(unseen_.begin(), unseen_.end(),
                          [value](const FailurePtr& other) { return other->value == value; })) {
    unseen_.push_back(goal.failure);
  }
}

std::unique_ptr<Effect> Agenda::retire() {
  while (!committing_ && !goals_.empty()) {
    Goal& goal = goals_.front();
    if (!goal.is_tiled || goal.unfinished_tasks > 0) break;
    if (goal.failure) note_failure(goal);
    const bool trusted = unseen_.empty() && goal.sequence >= first_trusted_effect_;
    if (goal.demand.effect && trusted && !goal.failure && !goal.cancelled) {
      committing_ = true;
      return std::move(goal.demand.effect);
    }
    // An effect that is dropped has undone its preparations before anyone wakes.
    goal.demand.effect.reset();
    if (goal.demand.outcome) goal.demand.outcome->settle(goal.failure);
    goals_.pop_front();
  }
  return nullptr;
}

void Agenda::committed(const FailurePtr& failure) {
  committing_ = false;
  if (!failure) return;
  Goal& goal = goals_.front();
  goal.failure = std::make_shared<Failure>(Failure{failure->error, *goal.demand.value});
}

FailurePtr Agenda::take_failure(const Outcome& outcome) {
  FailurePtr failure = outcome.failure();
  if (!failure && !unseen_.empty()) failure = unseen_.front();
  if (!failure) return nullptr;
  seen_at_[failure->value] = next_sequence_;
  const auto is_it = [&failure](const FailurePtr& other) { return other->value == failure->value; };
  if (std::erase_if(unseen_, is_it) > 0) first_trusted_effect_ = next_sequence_;
  return failure;
}

}  // namespace tegula
