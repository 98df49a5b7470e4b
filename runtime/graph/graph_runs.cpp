#include "base/sizes.hpp"
#include "graph/graph.hpp"
#include "graph/trace.hpp"
#include "graph/window_cut.hpp"

// The graph's side of compiled functions. A short run costs less than waking a thread, so runs and
// the ends of their results go to the manager in company.

namespace tegula {

Graph::Run Graph::add_run(const RunSteps& steps, std::vector<NodePtr> inputs) {
  Lock lock = lock_open();
  for (const NodePtr& input : inputs) require_own(*input, "run");
  staged_weight_ += pending_weight_ + steps.weight;
  if (!pending_.empty()) stage(take_oldest(pending_.size()), nullptr);

  const ValueId id = last_id_ = successor(last_id_);
  staged_.values.reserve(1 + steps.results.size());
  NewValue& value = staged_.values.emplace_back(NewValue{id, steps.run, {}, false, false});
  for (const NodePtr& input : inputs) value.inputs.push_back(input->id);
  Run run{{}, new_outcome()};
  staged_.demands.push_back({.value = id, .outcome = run.outcome});
  run.results.reserve(steps.results.size());
  for (const auto& step : steps.results) {
    last_id_ = successor(last_id_);
    run.results.push_back(std::make_shared<Node>(shared_from_this(), last_id_, step));
    staged_.values.push_back({last_id_, step, {id}, false, true});
  }
  inputs.clear();
  if (staged_weight_ >= staged_weight) submit_staged(lock, false);
  return run;
}

void Graph::submit_staged(Lock& lock, bool is_awaited) {
  if (staged_.values.empty()) return;
  const Index weight = staged_weight_;
  std::shared_ptr<Outcome> last_run = staged_.demands.back().outcome;
  staged_.is_awaited = is_awaited;
  submit({}, nullptr, {});
  if (!is_awaited) keep_pace(lock, weight, std::move(last_run));
}

void Graph::start_staged() {
  Lock lock = lock_open();
  submit_staged(lock, false);
}

void Graph::wait_quietly(const Outcome& outcome) {
  if (outcome.settled()) return;
  Lock lock = lock_open();
  submit_staged(lock, true);
  Backend& backend = *backend_;
  lock.unlock();
  backend.wait(outcome, false);
}

void Graph::forget(const Node& node) {
  constexpr std::size_t most_waiting = 64;
  const Lock lock(mutex_);
  if (backend_ == nullptr) return;
  staged_.freed.push_back(node.id);
  const bool can_wait = node.step->op == &result_op() && node.step->bytes() <= 64 * kibibyte &&
                        staged_.freed.size() < most_waiting;
  if (!can_wait && !is_staging_ && staged_.values.empty()) {
    backend_->submit(std::exchange(staged_, {}));
  }
}

}  // namespace tegula
