#include <algorithm>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "exec/definition.hpp"
#include "exec/named/graph_state.hpp"
#include "exec/named/listing.hpp"
#include "exec/variable_access.hpp"
#include "graph/graph.hpp"

namespace tegula {
namespace {

using named::NodeEntry;
using named::SlotNumber;
using Kind = NodeEntry::Kind;

std::vector<std::string> names_of_kind(const std::vector<NodeEntry>& nodes, Kind kind) {
  std::vector<std::string> names;
  for (const NodeEntry& node : nodes) {
    if (node.kind == kind) names.push_back(node.name);
  }
  return names;
}

[[noreturn]] void refuse_as_optimised_away(std::string_view part, const std::string& node) {
  refuse(
      "the {} of '{}' were optimised away; to have them stored, call keep(\"{}\") on the builder",
      part, node, node);
}

Tensor require_computed(Tensor value, const std::string& label) {
  if (!value.has_value()) refuse("'{}' has not been computed yet; call forward first", label);
  return value;
}

}  // namespace

NamedGraph::State::State(named::Blueprint made)
    : blueprint(std::move(made)), slots(blueprint.slots.size()) {
  const named::Function start = *std::exchange(blueprint.start, std::nullopt);
  std::vector<Tensor> firsts = start.compiled.run({}).outputs;
  for (std::size_t i = 0; i < firsts.size(); ++i) {
    const SlotNumber slot = start.writes[i];
    slots[slot] = Variable(blueprint.slots[slot].label, std::move(firsts[i]));
  }
}

Tensor NamedGraph::State::read(SlotNumber slot) const {
  const auto* variable = std::get_if<Variable>(&slots[slot]);
  return variable != nullptr ? VariableAccess::latest(*variable) : std::get<Tensor>(slots[slot]);
}

const Variable& NamedGraph::State::variable_of(const std::string& node, Kind kind) const {
  const NodeEntry& entry = named::node_named(blueprint.nodes, node);
  if (entry.kind != kind) refuse("'{}' is no {}", node, kind == Kind::input ? "input" : "weight");
  return std::get<Variable>(slots[*entry.values]);
}

const named::Function& NamedGraph::State::function_named(const std::string& name) const {
  if (const named::Function* found = exec::find_named(blueprint.functions, name)) return *found;
  const std::vector<std::string> names = exec::names_of(blueprint.functions);
  refuse("the graph has no function '{}'{}", name, suggestion(name, {names.begin(), names.end()}));
}

void NamedGraph::State::execute(const named::Function& function) {
  if (Graph::current().is_tracing()) refuse("{}: a graph cannot run inside compile", function.name);
  note_endings();
  std::vector<Tensor> inputs;
  inputs.reserve(function.reads.size());
  for (const SlotNumber slot : function.reads) {
    if (!inputs.emplace_back(read(slot)).has_value())
      refuse("{}: call forward first", function.name);
  }
  CompiledFunction::Run run = function.compiled.run(std::move(inputs));
  for (const auto& [copy, original] : function.remembers) slots[copy] = read(original);
  const auto ending = under_way.emplace_back(std::make_shared<exec::Ending>());
  ending->add(std::move(run.outcome));
  for (std::size_t i = 0; i < function.writes.size(); ++i) {
    auto& slot = slots[function.writes[i]];
    if (const auto* variable = std::get_if<Variable>(&slot)) {
      VariableAccess::advance(*variable, std::move(run.outputs[i]), ending);
    } else {
      slot = std::move(run.outputs[i]);
    }
  }
}

void NamedGraph::State::note_endings() {
  for (; !under_way.empty() && under_way.front()->has_ended(); under_way.pop_front()) {
    if (under_way.front()->has_failed()) last_error = under_way.front()->block();
  }
}

NamedGraph::NamedGraph(const std::function<void(GraphBuilder&)>& describe) {
  Graph& graph = Graph::current();
  if (graph.is_tracing()) refuse("a graph cannot be built inside another, or inside compile");
  auto draft = std::make_unique<named::Draft>(graph);
  GraphBuilder::State described{*draft};
  GraphBuilder builder(described);
  describe(builder);
  state_ = std::make_unique<State>(named::finish(std::move(draft)));
}

NamedGraph::NamedGraph(NamedGraph&&) noexcept = default;
NamedGraph& NamedGraph::operator=(NamedGraph&&) noexcept = default;
NamedGraph::~NamedGraph() = default;

double NamedGraph::forward() {
  execute("forward");
  return loss();
}

void NamedGraph::backward() { execute("backward"); }

void NamedGraph::zero_grads() { execute("zero_grads"); }

void NamedGraph::execute(const std::string& function) {
  state_->execute(state_->function_named(function));
}

double NamedGraph::loss() const { return values(state_->blueprint.loss_name).item().as<double>(); }

std::vector<std::string> NamedGraph::inputs() const {
  return names_of_kind(state_->blueprint.nodes, Kind::input);
}

std::vector<std::string> NamedGraph::weights() const {
  return names_of_kind(state_->blueprint.nodes, Kind::weight);
}

std::vector<std::string> NamedGraph::nodes() const {
  return exec::names_of(state_->blueprint.nodes);
}

std::vector<std::string> NamedGraph::functions() const {
  return exec::names_of(state_->blueprint.functions);
}

Index NamedGraph::parameter_count() const {
  Index count = 0;
  for (const std::string& weight : weights()) count += values(weight).size();
  return count;
}

Tensor NamedGraph::values(const std::string& node) const {
  const NodeEntry& entry = named::node_named(state_->blueprint.nodes, node);
  if (!entry.values) refuse_as_optimised_away("values", node);
  return require_computed(state_->read(*entry.values), node);
}

Tensor NamedGraph::gradients(const std::string& node) const {
  const NodeEntry& entry = named::node_named(state_->blueprint.nodes, node);
  if (entry.gradients) return state_->read(*entry.gradients);
  if (!entry.is_kept) refuse_as_optimised_away("gradients", node);
  refuse("'{}' has no gradients: it is not floating, or comes from no floating input or weight",
         node);
}

Tensor NamedGraph::ancillary(const std::string& node, const std::string& name) const {
  const NodeEntry& entry = named::node_named(state_->blueprint.nodes, node);
  const auto found = entry.ancillaries.find(name);
  if (found == entry.ancillaries.end()) refuse("'{}' has no ancillary '{}'", node, name);
  return require_computed(state_->read(found->second), node + "." + name);
}

void NamedGraph::set_input(const std::string& name, Tensor value) {
  const Variable& slot = state_->variable_of(name, Kind::input);
  require_variable_type("set_input", name, {slot.shape(), slot.dtype()}, value);
  slot.assign(std::move(value));
}

void NamedGraph::set_weight(const std::string& name, Tensor value) {
  const Variable& slot = state_->variable_of(name, Kind::weight);
  require_variable_type("set_weight", name, {slot.shape(), slot.dtype()}, value);
  slot.assign(std::move(value));
}

void NamedGraph::synchronize() const { tegula::synchronize(); }

std::optional<Error> NamedGraph::last_device_error() const {
  state_->note_endings();
  return state_->last_error;
}

std::string NamedGraph::code(const std::string& function) const {
  const named::Function& found = state_->function_named(function);
  const auto labels_of = [this](const std::vector<SlotNumber>& slots) {
    std::vector<std::string> labels;
    labels.reserve(slots.size());
    for (const SlotNumber slot : slots) labels.push_back(state_->blueprint.slots[slot].label);
    return labels;
  };
  return named::list_trace(found.compiled.trace(), labels_of(found.reads), labels_of(found.writes));
}

Profile NamedGraph::profile(const std::string& function, Index repeats) {
  if (repeats < 1) refuse("profile: {} repeats are too few", repeats);
  const named::Function& found = state_->function_named(function);
  return tegula::profile([&] {
    for (Index i = 0; i < repeats; ++i) state_->execute(found);
  });
}

}  // namespace tegula
