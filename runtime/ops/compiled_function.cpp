#include "ops/compiled_function.hpp"

#include <algorithm>
#include <map>

#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "graph/graph.hpp"
#include "graph/tracer.hpp"
#include "ops/constant_pool.hpp"
#include "ops/run_steps.hpp"

namespace tegula {
namespace {

/// Inside another function that is being traced, a run is its nodes.
std::vector<NodePtr> add_nodes(Graph& graph, const Trace& trace, std::vector<NodePtr> nodes) {
  for (std::size_t i = trace.input_count; i < trace.values.size(); ++i) {
    std::vector<NodePtr> inputs;
    for (const std::size_t input : trace.values[i].inputs) inputs.push_back(nodes[input]);
    nodes.push_back(graph.add(*trace.values[i].step, std::move(inputs)));
  }
  std::vector<NodePtr> results;
  for (const std::size_t output : trace.outputs) results.push_back(nodes[output]);
  return results;
}

/// Into how many shards a run falls when runs take turns; 0 if it had better stay where it is.
Index shards_in_turn(const RunSteps& steps) {
  constexpr Index least_weight = 4;
  const Trace& trace = trace_of(*steps.run);
  if (steps.weight < least_weight || trace.shards.count > 0) return trace.shards.count;
  const auto feeds = std::span(trace.values).first(trace.first_constant);
  const auto is_one_tile = [](const TracedValue& x) { return x.step->grid.tile_count() == 1; };
  return std::all_of(feeds.begin(), feeds.end(), is_one_tile) ? 1 : 0;
}

}  // namespace

struct CompiledFunction::State {
  const RunSteps& steps_of_next_run() {
    RunsInTurn* turns = RunsInTurn::current();
    const Index shards = turns != nullptr ? shards_in_turn(steps) : 0;
    if (shards == 0) return steps;
    const auto [found, is_new] = steps_in_turn.try_emplace(turns->take(shards));
    if (is_new) {
      Trace trace = trace_of(*steps.run);
      trace.shards = {shards, found->first};
      found->second = run_steps_of(std::move(trace));
      found->second.weight = 1;
    }
    return found->second;
  }

  std::shared_ptr<Graph> graph;
  std::vector<ValueType> input_types;
  std::vector<ValueType> output_types;
  std::vector<NodePtr> constants;
  Trace as_written;
  /// Those of the trace that runs.
  std::vector<RunConstant> run_constants;
  RunSteps steps;
  /// By the first rank.
  std::map<Rank, RunSteps> steps_in_turn;
};

CompiledFunction::CompiledFunction(std::vector<ValueType> inputs, const Body& body,
                                   const CompileSettings& settings)
    : state_(std::make_shared<State>()) {
  Graph& graph = Graph::current();
  Tracer tracer(graph);
  std::vector<Tensor> stand_ins;
  stand_ins.reserve(inputs.size());
  for (const ValueType& type : inputs) {
    stand_ins.push_back(TensorAccess::wrap(tracer.add_input(type.dtype, type.grid)));
  }
  std::vector<NodePtr> results;
  for (const Tensor& output : body(std::move(stand_ins))) {
    graph.require_own(*TensorAccess::node(output), "compile");
    results.push_back(tracer.adopt(TensorAccess::node(output)));
  }

  State& state = *state_;
  state.graph = graph.shared_from_this();
  state.input_types = std::move(inputs);
  state.constants = tracer.constants();
  state.as_written = tracer.finish(results, {});
  state.as_written.shards = {settings.shards};
  const bool folds = settings.optimise && settings.pool;
  const auto held = folds ? nodes_to_fold(state.as_written, results) : std::vector<NodePtr>();
  Trace trace =
      settings.optimise ? tracer.finish(results, graph.settings().passes) : state.as_written;
  trace.may_replay = settings.replay;
  trace.shards = {settings.shards};
  if (folds) {
    state.run_constants = settings.pool->fold(trace, state.constants);
  } else {
    for (const NodePtr& constant : state.constants) state.run_constants.emplace_back(constant);
  }
  trace.first_constant -= settings.steady_inputs;
  state.steps = run_steps_of(std::move(trace));
  for (const auto& step : state.steps.results)
    state.output_types.push_back({step->dtype, step->grid});
}

const std::vector<ValueType>& CompiledFunction::input_types() const { return state_->input_types; }

const std::vector<ValueType>& CompiledFunction::output_types() const {
  return state_->output_types;
}

const Trace& CompiledFunction::trace() const { return trace_of(*state_->steps.run); }

CompiledFunction::Run CompiledFunction::run(std::vector<Tensor> inputs) const {
  State& state = *state_;
  Graph& graph = Graph::current();
  if (&graph != state.graph.get()) refuse("run: the session that compiled the function has ended");
  if (inputs.size() != state.input_types.size()) {
    refuse("run: the function takes {} inputs, not {}", state.input_types.size(), inputs.size());
  }
  std::vector<NodePtr> nodes;
  nodes.reserve(inputs.size() + state.constants.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ValueType& type = state.input_types[i];
    Tensor& input = inputs[i];
    if (input.dtype() != type.dtype || input.shape() != type.grid.shape()) {
      refuse("run: input {} is {} of shape {}, but the function takes {} of shape {}", i,
             name_of(input.dtype()), to_string(input.shape()), name_of(type.dtype),
             to_string(type.grid.shape()));
    }
    if (is_tracked(input)) {
      refuse(
          "run: input {} is tracked, but no gradient goes through a run; use apply, or "
          "stop_gradient",
          i);
    }
    if (input.tile_shape() != type.grid.tile()) input = retile(std::move(input), type.grid.tile());
    nodes.push_back(TensorAccess::take(std::move(input)));
  }

  Run run;
  if (graph.is_tracing()) {
    nodes.insert(nodes.end(), state.constants.begin(), state.constants.end());
    nodes = add_nodes(graph, state.as_written, std::move(nodes));
  } else {
    for (const RunConstant& constant : state.run_constants) nodes.push_back(constant.node());
    Graph::Run added = graph.add_run(state.steps_of_next_run(), std::move(nodes));
    nodes = std::move(added.results);
    run.outcome = std::move(added.outcome);
  }
  run.outputs.reserve(nodes.size());
  for (NodePtr& node : nodes) run.outputs.push_back(TensorAccess::wrap(std::move(node)));
  return run;
}

}  // namespace tegula
