#include "exec/known.hpp"

#include <cstring>
#include <unordered_map>

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "exec/known_inputs.hpp"
#include "graph/call.hpp"
#include "graph/graph.hpp"
#include "graph/tracer.hpp"
#include "ops/function_table.hpp"
#include "ops/host_data.hpp"

namespace tegula::exec {
namespace {

KnownInputs* newest = nullptr;

/// A probe's feeds have an op of their own, with the same name.
bool stands_in(const Node& node) { return node.step->op->name == stand_in_op().name; }

/// Makes a traced value again in the graph itself, where it can be read.
class Remaker {
 public:
  Remaker(Graph& graph, const Tracer::Pause& pause) : graph_(graph), pause_(pause) {}

  NodePtr remake(const NodePtr& wanted) && {
    // A chain may be too long for recursion.
    for (std::vector<NodePtr> open{wanted}; !open.empty();) {
      const NodePtr node = open.back();
      if (!pause_.is_traced(*node)) made_.emplace(node->id, node);
      if (made_.contains(node->id)) {
        open.pop_back();
        continue;
      }
      std::vector<NodePtr> sources = sources_of(*node);
      const std::size_t waiting = open.size();
      for (NodePtr& source : sources) {
        const auto found = made_.find(source->id);
        if (found == made_.end()) {
          open.push_back(source);
        } else {
          source = found->second;
        }
      }
      if (open.size() == waiting) made_.emplace(node->id, copy_of(*node, std::move(sources)));
    }
    return made_.at(wanted->id);
  }

 private:
  std::vector<NodePtr> sources_of(const Node& node) const {
    if (!stands_in(node)) return node.inputs;
    const NodePtr constant = pause_.constant_behind(node);
    return {constant ? constant : KnownInputs::value_behind(node)};
  }

  NodePtr copy_of(const Node& node, std::vector<NodePtr> sources) const {
    Step step = *node.step;
    if (stands_in(node)) {
      if (sources[0]->step->grid == step.grid) return sources[0];
      return TensorAccess::take(retile(TensorAccess::wrap(sources[0]), step.grid.tile()));
    }
    // A GPU would compile a kernel for each bit of arithmetic on shapes.
    constexpr Index most_for_host = 64;
    if (!step.is_placed && step.grid.elements() <= most_for_host) {
      step.device = DeviceKind::cpu;
      step.is_placed = true;
    }
    return graph_.add(std::move(step), std::move(sources));
  }

  Graph& graph_;
  const Tracer::Pause& pause_;
  std::unordered_map<ValueId, NodePtr> made_;
};

template <class Element>
Element known_as(const Tensor& x) {
  Element element{};
  std::memcpy(&element, known_bytes(astype(x, dtype_of<Element>())).data(), sizeof element);
  return element;
}

Dynamic known_in_job(const Tensor& x) {
  if (x.size() != 1)
    refuse("known: shape {} does not hold exactly one element", to_string(x.shape()));
  const Listening silence(nullptr);
  if (x.dtype() == DType::boolean) return known_as<bool>(x);
  if (is_floating(x.dtype())) return known_as<double>(x);
  return known_as<Index>(x);
}

void list_functions(FunctionList& list) {
  list.add("known(x)",
           "The only element of `x` as a plain number, even in a compiled job. A feed that it "
           "depends on is specialised for by value.",
           {}, known_in_job);
}

const Family family{"Executables", list_functions};

}  // namespace

KnownInputs::KnownInputs(std::vector<Input> inputs)
    : inputs_(std::move(inputs)), outer_(std::exchange(newest, this)) {}

KnownInputs::~KnownInputs() { newest = outer_; }

void KnownInputs::bind(const std::vector<Tensor>& stand_ins) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].stand_in = TensorAccess::node(stand_ins[i])->id;
  }
}

NodePtr KnownInputs::value_behind(const Node& stand_in) {
  for (std::size_t i = 0; newest != nullptr && i < newest->inputs_.size(); ++i) {
    const Input& input = newest->inputs_[i];
    if (input.stand_in != stand_in.id) continue;
    if (!input.value.has_value()) {
      newest->has_lacked_ = true;
      refuse("this depends on the elements of {}", input.description);
    }
    newest->asked_.insert(i);
    return TensorAccess::node(input.value);
  }
  refuse(
      "this depends on the elements of an input, which are not known while a function is compiled "
      "or a job is tried");
}

std::map<std::size_t, std::vector<std::byte>> KnownInputs::elements_asked_for() const {
  std::map<std::size_t, std::vector<std::byte>> elements;
  for (const std::size_t i : asked_) elements.emplace(i, known_bytes(inputs_[i].value));
  return elements;
}

bool is_constant(const Tensor& x) {
  Graph& graph = Graph::current();
  if (is_tracked(x)) return false;
  if (!graph.is_tracing()) return elements_on_host(x) != nullptr;
  const Tracer::Pause pause(graph);
  std::vector<NodePtr> open{TensorAccess::node(x)};
  for (int steps_left = 256; !open.empty() && steps_left > 0; --steps_left) {
    const NodePtr node = std::move(open.back());
    open.pop_back();
    if (!pause.is_traced(*node)) continue;
    open.insert(open.end(), node->inputs.begin(), node->inputs.end());
    if (!stands_in(*node)) continue;
    if (!open.emplace_back(pause.constant_behind(*node))) return false;
  }
  return open.empty();
}

std::vector<std::byte> known_bytes(const Tensor& x) {
  constexpr Index most_elements = Index{1} << 27;
  Graph& graph = Graph::current();
  const NodePtr& node = TensorAccess::node(x);
  graph.require_own(*node, "read");
  if (x.size() == 0) return {};
  if (x.size() > most_elements) {
    refuse("the elements of a value of shape {} shape the work, and are too many for that",
           to_string(x.shape()));
  }
  if (const std::byte* start = elements_on_host(x)) return {start, start + node->step->bytes()};
  const Listening silence(nullptr);
  const Tracer::Pause pause(graph);
  // The remaker's handles must be gone before the read, or they would keep all values on the way.
  const Tensor value = TensorAccess::wrap(Remaker(graph, pause).remake(node));
  return value.to_bytes();
}

}  // namespace tegula::exec
