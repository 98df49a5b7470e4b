#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "graph/submission.hpp"
#include "manager/indexed_heap.hpp"

namespace tegula {

struct TiledValue;

/// A demand on its way: first tiled, then finished, then retired.
struct Goal {
  Demand demand;
  Index sequence = 0;
  /// Set while it is being tiled.
  TiledValue* value = nullptr;
  Index next_tile = 0;
  bool is_tiled = false;
  Index unfinished_tasks = 0;
  /// An earlier goal made some of its tiles, so it is not done before that one is.
  bool waits_its_turn = false;

  bool awaited = false;
  bool cancelled = false;
  FailurePtr failure{};
  std::size_t heap_position = not_in_heap;

  bool goes_before(const Goal& other) const {
    return awaited != other.awaited ? awaited : sequence < other.sequence;
  }
};

/// The program's demands. They are tiled by importance, but retired in program order, which is what
/// orders effects and decides who hears of a failure.
class Agenda {
 public:
  /// It is not tiled before `open`.
  Goal& add(Demand demand);
  void open(Goal& goal, TiledValue* value);
  /// The most important goal with tiles left; null if there is none.
  Goal* next_to_tile() const { return to_tile_.empty() ? nullptr : &to_tile_.top(); }
  /// The oldest goal for `value` that is being tiled; null if there is none.
  Goal* first_to_tile_for(ValueId value);
  void finish_tiling(Goal& goal);
  void finish_task(Goal& goal);
  void fail(Goal& goal, const FailurePtr& failure);

  /// The goal that `outcome` belongs to, now awaited; null if it is over or makes no value.
  Goal* await(const Outcome& outcome);
  void cancel_all(const FailurePtr& cancellation);

  /// Retires what can be. Returns an effect to commit, if one is due; `committed` must follow.
  std::unique_ptr<Effect> retire();
  void committed(const FailurePtr& failure);
  /// See `Backend::take_failure`.
  FailurePtr take_failure(const Outcome& outcome);
  bool empty() const { return goals_.empty(); }

 private:
  void settle_if_finished(Goal& goal);
  void note_failure(const Goal& goal);

  std::deque<Goal> goals_;
  IndexedHeap<Goal> to_tile_;
  Index next_sequence_ = 0;
  bool committing_ = false;
  /// Failures that the program has not been told of. Any of them stops later effects.
  std::vector<FailurePtr> unseen_;
  /// For each failed value that it has been told of, the first demand made since.
  std::map<ValueId, Index> seen_at_;
  /// Effects before this one were asked for in ignorance of an earlier failure.
  Index first_trusted_effect_ = 0;
};

}  // namespace tegula
