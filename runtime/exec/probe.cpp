#include "exec/probe.hpp"

#include <unordered_set>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"

namespace tegula::exec {
namespace {

Tile tile_feed(TaskBuilder& /*tasks*/, Index /*tile*/) {
  fail("internal error: a probe's feed was computed");
}

Tile tile_variable(TaskBuilder& tasks, Index tile) { return tasks.input(0, tile); }

const Op feed_op{"feed", OpKind::compute, tile_feed};
const Op variable_op{"variable", OpKind::compute, tile_variable};

/// Whether the last probe gave a free dimension a length that nobody asked for.
bool has_guessed = false;

void widen(std::vector<Port>& ports, const std::vector<Port>& others, std::string_view source,
           std::string_view kind) {
  if (names_of(ports) != names_of(others)) {
    refuse("{}: which {}s there are depends on a free dimension", source, kind);
  }
  auto other = others.begin();
  for (Port& port : ports) {
    if (port.dtype != other->dtype || port.shape.size() != other->shape.size()) {
      refuse("{}: the {} '{}' is {} or {}, depending on a free dimension", source, kind, port.name,
             type_text(port.dtype, port.shape), type_text(other->dtype, other->shape));
    }
    for (std::size_t axis = 0; axis < port.shape.size(); ++axis) {
      if (port.shape[axis] != other->shape[axis]) port.shape[axis] = -1;
    }
    ++other;
  }
}

}  // namespace

std::vector<Variable> Findings::make_variables(const std::vector<Tensor>& computed_aside) const {
  std::vector<Variable> variables;
  variables.reserve(states.size());
  for (std::size_t i = 0; i < states.size(); ++i) {
    variables.push_back(slots[i] ? *slots[i] : Variable(states[i].name, computed_aside[firsts[i]]));
  }
  return variables;
}

Findings Probe::examine(const std::function<void()>& body) {
  const auto traced = [&](const std::vector<Tensor>& /*none*/) {
    start_ = TensorAccess::node(make_node({&feed_op, DType::uint8, {}}))->id;
    body();
    Signature& signature = findings_.signature;
    signature = {feeds, {}, names_of(updates)};
    for (const NamedValue& output : targets) {
      signature.targets.push_back({output.name, output.value.shape(), output.value.dtype()});
    }
    for (std::size_t i = 0; i < states.size(); ++i) {
      const State& state = states[i];
      findings_.states.push_back({state.name, state.value.shape(), state.value.dtype()});
      findings_.slots.push_back(state.slot);
      findings_.firsts.push_back(state.slot ? 0 : set_aside(state.value));
    }
    targets.clear();
    states.clear();
    updates.clear();
    return std::move(aside_);
  };
  findings_.aside = CompiledFunction({}, traced, {.replay = false});
  return std::move(findings_);
}

std::size_t Probe::set_aside(Tensor x) {
  aside_.push_back(std::move(x));
  return aside_.size() - 1;
}

bool Probe::depends_on_feeds(const Tensor& x, bool or_variables) const {
  std::unordered_set<const Node*> seen;
  for (std::vector<const Node*> open{TensorAccess::node(x).get()}; !open.empty();) {
    const Node* node = open.back();
    open.pop_back();
    if (node->id <= start_ || !seen.insert(node).second) continue;
    if (node->step->op == &feed_op || (or_variables && node->step->op == &variable_op)) return true;
    for (const NodePtr& input : node->inputs) open.push_back(input.get());
  }
  return false;
}

Tensor Probe::value_of_feed(const Port& port) {
  Shape shape = port.shape;
  const auto example = lengths_.examples.find(port.name);
  const bool has_example = example != lengths_.examples.end();
  if (has_example && !fits(port, port.dtype, example->second)) {
    refuse("feed: '{}' has the shape {}, which {} does not fit", port.name, to_string(port.shape),
           to_string(example->second));
  }
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != -1) continue;
    const std::size_t count = findings_.lengths.size();
    has_guessed = has_guessed || !has_example;
    shape[axis] = has_example ? example->second[axis] : lengths_.others;
    if (count < lengths_.given.size()) shape[axis] = lengths_.given[count];
    findings_.lengths.push_back(shape[axis]);
  }
  return make_node({&feed_op, port.dtype, default_grid(shape), {packed(feeds.size())}});
}

Tensor Probe::value_of_variable(const std::string& name, Tensor first) {
  if (depends_on_feeds(first, false)) {
    refuse("variable: the first value of '{}' depends on a feed", name);
  }
  Step step{&variable_op, first.dtype(), grid_of(first), {packed(states.size())}};
  return make_node(std::move(step), std::move(first));
}

void try_usual_lengths(const CompileOptions& options,
                       const std::function<void(const ProbeLengths&)>& attempt) {
  std::exception_ptr first;
  for (const Index length : usual_lengths) {
    has_guessed = false;
    try {
      return attempt({.others = length, .examples = options.example_shapes});
    } catch (const std::exception&) {
      if (!has_guessed) throw;
      if (!first) first = std::current_exception();
    }
  }
  try {
    std::rethrow_exception(first);
  } catch (const Error& error) {
    // Only an error that shows the length can be its doing.
    const std::string text = error.what();
    const std::size_t cause = text.find(": ");
    const bool may_be_length = text.find(std::to_string(usual_lengths[0]), cause) != text.npos ||
                               text.find("assertion failed") != text.npos;
    if (!may_be_length) throw;
    throw Error(error.kind(),
                fmt::format("{}\nFree dimensions were taken as {}. If only certain lengths suit, "
                            "give them with --shape NAME=… or example_shapes.",
                            text, usual_lengths[0]));
  }
}

void require_sound(const Findings& findings, const CompileOptions& options,
                   std::string_view source) {
  const Signature& signature = findings.signature;
  if (signature.targets.empty() && signature.updates.empty()) {
    refuse("{}: there is nothing to compute; call target(name, x) or update(name, x)", source);
  }
  const std::vector<std::string> known = names_of(signature.feeds);
  for (const auto& example : options.example_shapes) {
    if (find_named(signature.feeds, example.first) != nullptr) continue;
    refuse("{}: there is no feed '{}'{}", source, example.first,
           suggestion(example.first, {known.begin(), known.end()}));
  }
}

void generalise(Findings& findings, const Findings& other, std::string_view source) {
  widen(findings.signature.feeds, other.signature.feeds, source, "feed");
  widen(findings.signature.targets, other.signature.targets, source, "target");
  widen(findings.states, other.states, source, "variable");
  for (const Port& state : findings.states) {
    if (std::find(state.shape.begin(), state.shape.end(), -1) == state.shape.end()) continue;
    refuse("{}: the shape of the variable '{}' depends on a free dimension", source, state.name);
  }
}

}  // namespace tegula::exec
