#include "ops/compiled_function.hpp"

#include <algorithm>

#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "graph/graph.hpp"
#include "graph/tracer.hpp"
#include "graph/window_cut.hpp"

namespace tegula {
namespace {

/// Light runs wait for company on their way to the manager; this says how light.
Index weight_of(const Trace& trace) {
  constexpr Index bytes_per_weight = Index{1} << 16;
  Index tiles = 0;
  Index bytes = 0;
  for (const TracedValue& value : trace.values) {
    tiles += std::min(value.step->grid.tile_count(), Index{1} << 20);
    bytes += std::min(value.step->bytes(), Index{1} << 30);
  }
  return std::min(1 + tiles / 8 + bytes / bytes_per_weight, staged_weight);
}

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

}  // namespace

struct CompiledFunction::State {
  std::shared_ptr<Graph> graph;
  std::vector<ValueType> input_types;
  std::vector<ValueType> output_types;
  std::vector<NodePtr> constants;
  Trace as_written;
  RunSteps steps;
};

CompiledFunction::CompiledFunction(std::vector<ValueType> inputs, const Body& body,
                                   CompileSettings settings)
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
  const auto trace = std::make_shared<Trace>(
      settings.optimise ? tracer.finish(results, graph.settings().passes) : state.as_written);
  trace->may_replay = settings.replay;
  state.steps.weight = weight_of(*trace);
  state.steps.run = std::make_shared<const Step>(
      Step{&run_op(), DType::uint8, Grid({0}, {1}), {.resource = trace}});
  for (const NodePtr& result : results) {
    const Step& step = *result->step;
    state.output_types.push_back({step.dtype, step.grid});
    Step own{
        &result_op(), step.dtype, step.grid, {packed(state.steps.results.size())}, step.origin};
    own.device = step.device;
    state.steps.results.push_back(std::make_shared<const Step>(std::move(own)));
  }
}

const std::vector<ValueType>& CompiledFunction::input_types() const { return state_->input_types; }

const std::vector<ValueType>& CompiledFunction::output_types() const {
  return state_->output_types;
}

const Trace& CompiledFunction::trace() const { return trace_of(*state_->steps.run); }

CompiledFunction::Run CompiledFunction::run(std::vector<Tensor> inputs) const {
  const State& state = *state_;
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
  nodes.insert(nodes.end(), state.constants.begin(), state.constants.end());

  Run run;
  if (graph.is_tracing()) {
    nodes = add_nodes(graph, state.as_written, std::move(nodes));
  } else {
    Graph::Run added = graph.add_run(state.steps, std::move(nodes));
    nodes = std::move(added.results);
    run.outcome = std::move(added.outcome);
  }
  run.outputs.reserve(nodes.size());
  for (NodePtr& node : nodes) run.outputs.push_back(TensorAccess::wrap(std::move(node)));
  return run;
}

}  // namespace tegula
