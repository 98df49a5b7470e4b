#include "graph/graph.hpp"

#include <algorithm>
#include <atomic>

#include "base/fail.hpp"
#include "graph/recipe.hpp"
#include "graph/sealing.hpp"
#include "graph/tracer.hpp"
#include "graph/window_cut.hpp"

namespace tegula {
namespace {

std::atomic<Graph*> current_graph = nullptr;

/// The views that the program can still use, with their inputs. `matmul` looks through a view, and
/// must find the input that the program gave it, not an equal one that a pass has put there.
std::vector<std::pair<Node*, NodePtr>> named_views(Window& window) {
  std::vector<std::pair<Node*, NodePtr>> views;
  const auto is_view = [](const NodePtr& node) { return node->step->op->kind == OpKind::view; };
  if (std::none_of(window.nodes.begin(), window.nodes.end(), is_view)) return views;
  window.find_held();
  for (const NodePtr& node : window.nodes) {
    if (node->held && node->is_recipe() && is_view(node))
      views.emplace_back(node.get(), node->inputs.front());
  }
  return views;
}

}  // namespace

std::shared_ptr<Graph> Graph::open(Backend& backend, GraphSettings settings) {
  auto graph = std::make_shared<Graph>(backend, std::move(settings));
  ensure(current_graph.exchange(graph.get()) == nullptr, "one graph is open at a time");
  return graph;
}

Graph& Graph::current() {
  Graph* graph = current_graph;
  if (graph == nullptr) {
    refuse("no session is running here: make tensors inside tegula::run, or on a Session's rank 0");
  }
  return *graph;
}

void Graph::close() {
  const Lock lock(mutex_);
  backend_ = nullptr;
  Graph* self = this;
  current_graph.compare_exchange_strong(self, nullptr);
  for (const NodePtr& node : pending_) node->inputs.clear();
  pending_.clear();
  sealed_ = 0;
  staged_ = {};
}

Graph::Graph(Backend& backend, GraphSettings settings)
    : backend_(&backend),
      settings_(std::move(settings)),
      reordering_(take_reordering(exact_passes_)) {}

Graph::Lock Graph::lock_open() {
  Lock lock(mutex_);
  if (backend_ == nullptr) refuse("this tensor's session has ended");
  if (interruption_) throw Error(*interruption_);
  return lock;
}

std::uint64_t Graph::next_seed() {
  const Lock lock(mutex_);
  return seeds_drawn_++;
}

void Graph::set_origin(Origin origin) {
  const Lock lock(mutex_);
  origin_ = origin;
}

void Graph::require_own(const Node& node, std::string_view op) const {
  if (node.graph.get() == this) return;
  if (node.graph) refuse("{}: an operand's session has ended", op);
  refuse("{}: an operand was made while a function was compiled, and has no value outside it", op);
}

void Graph::refuse_if_tracing(std::string_view what) const {
  if (is_tracing()) refuse("a compiled function cannot {}", what);
}

NodePtr Graph::add(Step step, std::vector<NodePtr> inputs) {
  Lock lock = lock_open();
  const bool is_traced = is_tracing() && captured_ == nullptr;
  for (NodePtr& input : inputs) {
    require_own(*input, step.op->name);
    if (is_traced) input = tracer_->adopt(input);
  }
  if (last_id_ == ValueId{}) backend_->begin();
  if (captured_ == nullptr && !is_traced && pending_weight_ >= window_weight) {
    if (const std::size_t count = count_to_hand_on(); count > 0) {
      const Index before = pending_weight_;
      submit(take_oldest(count), nullptr, {});
      keep_pace(lock, before - pending_weight_, submit_marker());
    }
  }
  step.origin = origin_;
  if (!step.is_placed) step.device = device_for(inputs);
  last_id_ = successor(last_id_);
  auto node =
      std::make_shared<Node>(shared_from_this(), last_id_, std::move(step), std::move(inputs));
  node->recipe = recipe_of(*node);
  if (captured_ != nullptr) return captured_->emplace_back(std::move(node));
  for (const NodePtr& input : node->inputs) ++input->uses;
  if (is_traced) {
    tracer_->add(node);
  } else {
    const Index weight = weight_of(*node);
    pending_weight_ += weight;
    unsealed_weight_ += weight;
    work_added_ += work_of(*node);
    pending_.push_back(node);
  }
  return node;
}

std::vector<NodePtr> Graph::capture(Origin origin, const std::function<Tensor()>& build) {
  std::vector<NodePtr> nodes;
  const auto restore = [this, outer = std::exchange(captured_, &nodes),
                        outer_origin = std::exchange(origin_, origin)] {
    captured_ = outer;
    origin_ = outer_origin;
  };
  try {
    build();
  } catch (...) {
    restore();
    throw;
  }
  restore();
  return nodes;
}

NodePtr Graph::restore(Step step, std::vector<NodePtr> inputs, Recipe recipe) {
  const Lock lock = lock_open();
  Window window{capture(
      step.origin, [&] { return TensorAccess::wrap(add(std::move(step), std::move(inputs))); })};
  NodePtr node = window.nodes.back();
  node->recipe = recipe;
  submit(std::move(window), nullptr, {});
  return node;
}

std::shared_ptr<Outcome> Graph::new_outcome() {
  return std::make_shared<Outcome>(weak_from_this());
}

Window Graph::take_oldest(std::size_t count) {
  count = seal_oldest(count);
  sealed_ -= count;
  const auto end = pending_.begin() + static_cast<std::ptrdiff_t>(count);
  Window window{{std::make_move_iterator(pending_.begin()), std::make_move_iterator(end)}};
  pending_.erase(pending_.begin(), end);
  pending_weight_ -= weight_of(window.nodes);
  return window;
}

void Graph::stage(Window window, const Node* sink) {
  is_staging_ = true;
  const auto views = named_views(window);
  window.optimise(exact_passes_);
  for (const auto& [view, input] : views) view->inputs = {input};
  for (const NodePtr& node : window.nodes) {
    NewValue& value = staged_.values.emplace_back(
        NewValue{node->id, node->step, {}, node->is_recipe(), node->held});
    for (const NodePtr& input : node->inputs) value.inputs.push_back(input->id);
    node->submitted = true;
    if (node->is_recipe()) continue;
    node->inputs.clear();
    if (node->held && node.get() != sink) staged_.demands.push_back({.value = node->id});
  }
  window.nodes.clear();
  is_staging_ = false;
}

void Graph::submit(Window window, NodePtr sink, Demand last, bool cancel) {
  staged_.values.reserve(window.nodes.size());
  if (!window.nodes.empty()) stage(std::move(window), sink.get());
  if (sink) last.value = sink->id;
  if (sink || last.outcome) staged_.demands.push_back(std::move(last));
  is_staging_ = true;
  sink.reset();
  is_staging_ = false;
  staged_.cancel = cancel;
  staged_weight_ = 0;
  backend_->submit(std::exchange(staged_, {}));
}

void Graph::keep_pace(Lock& lock, Index weight, std::shared_ptr<Outcome> reached) {
  milestones_.push_back({std::move(reached), weight});
  weight_under_way_ += weight;
  while (weight_under_way_ > 2 * window_weight) {
    const Milestone oldest = std::move(milestones_.front());
    milestones_.pop_front();
    weight_under_way_ -= oldest.weight;
    Backend& backend = *backend_;
    lock.unlock();
    backend.wait(*oldest.reached, false);
    lock = lock_open();
  }
}

std::shared_ptr<Outcome> Graph::submit_marker() {
  auto outcome = new_outcome();
  submit({}, nullptr, {.outcome = outcome});
  return outcome;
}

std::shared_ptr<Outcome> Graph::demand(NodePtr sink) {
  Lock lock = lock_open();
  refuse_if_tracing("read a tensor's value, as a condition on it does");
  if (sink) require_own(*sink, "read");
  const Index weight = pending_weight_ + staged_weight_;
  auto outcome = new_outcome();
  submit(take_oldest(pending_.size()), std::move(sink), {.outcome = outcome});
  if (weight > 0) keep_pace(lock, weight, outcome);
  return outcome;
}

std::shared_ptr<Outcome> Graph::demand_aside(const std::function<Tensor()>& build) {
  const Lock lock = lock_open();
  Window window{capture(origin_, build)};
  NodePtr sink = window.nodes.back();
  auto outcome = new_outcome();
  submit(std::move(window), std::move(sink), {.outcome = outcome});
  return outcome;
}

void Graph::add_effect(NodePtr sink, std::unique_ptr<Effect> effect) {
  // An effect holds files open, so only a few may be under way.
  constexpr Index least_weight = window_weight / 16;
  Lock lock = lock_open();
  refuse_if_tracing("write a file");
  const Index weight = std::max(pending_weight_ + staged_weight_, least_weight);
  effects_under_way_ = true;
  submit(take_oldest(pending_.size()), std::move(sink), {.effect = std::move(effect)});
  keep_pace(lock, weight, submit_marker());
}

void Graph::wait(const Outcome& outcome) {
  Lock lock(mutex_);
  if (!outcome.settled()) submit_staged(lock, true);
  Backend* backend = backend_;
  lock.unlock();
  // Closing settles every outcome, so a future can be read after its session.
  if (backend != nullptr) backend->wait(outcome, true);
  lock.lock();
  if (interruption_) throw Error(*interruption_);
  lock.unlock();
  const FailurePtr failure =
      backend != nullptr ? backend->take_failure(outcome) : outcome.failure();
  if (failure) throw Error(failure->error);
}

void Graph::wait_for_effects() {
  Lock lock = lock_open();
  if (!effects_under_way_) return;
  lock.unlock();
  wait_for_submitted();
}

void Graph::wait_for_submitted() {
  Lock lock = lock_open();
  effects_under_way_ = false;
  const auto outcome = submit_marker();
  lock.unlock();
  wait(*outcome);
}

void Graph::synchronize() {
  if (!is_tracing()) wait(*demand(nullptr));
}

void Graph::interrupt(const Error& error) {
  const Lock lock = lock_open();
  interruption_ = error;
  submit({}, nullptr, {}, true);
}

void Graph::cancel() {
  Lock lock(mutex_);
  interruption_.reset();
  lock = lock_open();
  const auto outcome = new_outcome();
  submit(take_oldest(pending_.size()), nullptr, {.outcome = outcome}, true);
  Backend& backend = *backend_;
  lock.unlock();
  backend.wait(*outcome, false);
}

}  // namespace tegula
