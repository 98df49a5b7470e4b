#include <algorithm>
#include <queue>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "base/fail.hpp"
#include "import/elements.hpp"
#include "import/model.hpp"
#include "io/quoting.hpp"

namespace tegula::import {
namespace {

using Names = std::unordered_set<std::string>;
using Positions = std::vector<std::size_t>;

/// For each node, those beside it whose outputs it reads.
std::vector<Positions> sources_among(const std::vector<Node>& nodes) {
  std::unordered_map<std::string_view, std::size_t> makers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& value : nodes[i].outputs) makers.emplace(value, i);
  }
  std::vector<Positions> sources(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for_each_read(nodes[i], [&](const std::string& value) {
      const auto maker = makers.find(value);
      if (maker != makers.end()) sources[i].push_back(maker->second);
    });
  }
  return sources;
}

/// Every node that still waits reads another that does, so a long enough walk ends on a cycle.
std::size_t on_a_cycle(const std::vector<Positions>& sources, const Positions& waits) {
  const auto is_waiting = [&waits](std::size_t node) { return waits[node] > 0; };
  std::size_t node = 0;
  while (!is_waiting(node)) ++node;
  for (std::vector<bool> seen(waits.size()); !seen[node];) {
    seen[node] = true;
    node = *std::find_if(sources[node].begin(), sources[node].end(), is_waiting);
  }
  return node;
}

void sort_nodes(std::vector<Node>& nodes) {
  const std::vector<Positions> sources = sources_among(nodes);
  std::vector<Positions> readers(nodes.size());
  Positions waits(nodes.size());
  std::priority_queue<std::size_t, Positions, std::greater<>> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::size_t source : sources[i]) readers[source].push_back(i);
    waits[i] = sources[i].size();
    if (waits[i] == 0) ready.push(i);
  }
  std::vector<Node> sorted;
  sorted.reserve(nodes.size());
  while (!ready.empty()) {
    const std::size_t next = ready.top();
    ready.pop();
    sorted.push_back(std::move(nodes[next]));
    for (const std::size_t reader : readers[next]) {
      if (--waits[reader] == 0) ready.push(reader);
    }
  }
  if (sorted.size() < nodes.size()) {
    refuse("the graph has a cycle: {} depends on its own output",
           label_of(nodes[on_a_cycle(sources, waits)]));
  }
  nodes = std::move(sorted);
  for (Node& node : nodes) {
    for (Branch& branch : node.branches) sort_nodes(branch.nodes);
  }
}

/// Walks sorted nodes.
class NameChecker {
 public:
  void define(const std::string& value) {
    if (value.empty()) return;
    if (!defined_.insert(value).second) refuse("the value {} is defined twice", io::quoted(value));
    visible_.insert(value);
  }

  bool is_visible(const std::string& value) const { return visible_.contains(value); }

  void check(std::vector<Node>& nodes) {
    for (Node& node : nodes) {
      // Without them, `for_each_read` gives just the node's own reads.
      std::vector<Branch> branches = std::exchange(node.branches, {});
      for_each_read(node, [&](const std::string& value) { require_visible(value, node); });
      for (Branch& branch : branches) check(branch, node);
      node.branches = std::move(branches);
      for (const std::string& value : node.outputs) define(value);
    }
  }

 private:
  void require_visible(const std::string& value, const Node& reader) const {
    if (is_visible(value)) return;
    refuse("{} reads {}, which nothing defines", label_of(reader), io::quoted(value));
  }

  void check(Branch& branch, const Node& owner) {
    check(branch.nodes);
    for (const std::string& value : branch.outputs) require_visible(value, owner);
    for (const Node& node : branch.nodes) {
      for (const std::string& value : node.outputs) visible_.erase(value);
    }
  }

  Names defined_;
  Names visible_;
};

void check_ports(const std::vector<ModelPort>& ports, std::string_view kind) {
  Names names;
  for (const ModelPort& port : ports) {
    if (port.name.empty() || port.value.empty()) refuse("an {} has no name", kind);
    if (!names.insert(port.name).second) {
      refuse("two {}s have the name {}", kind, io::quoted(port.name));
    }
    if (!port.shape) continue;
    Shape fixed;
    for (const Dimension& axis : *port.shape) fixed.push_back(axis.length == -1 ? 1 : axis.length);
    try {
      require_sane(fixed);
    } catch (const Error& error) {
      refuse("the {} {}: {}", kind, io::quoted(port.name), error.what());
    }
  }
}

void check_choice(const Node& node) {
  if (!is_choice(node)) return;
  for (const Branch& branch : node.branches) {
    if (branch.outputs.size() == node.outputs.size()) continue;
    refuse("{} has {} outputs, but one of its branches has {}", label_of(node), node.outputs.size(),
           branch.outputs.size());
  }
}

}  // namespace

void sort_and_check(Model& model) {
  check_ports(model.inputs, "input");
  check_ports(model.outputs, "output");
  if (model.outputs.empty()) refuse("the model has no outputs");
  sort_nodes(model.nodes);
  NameChecker names;
  for (const ModelPort& port : model.inputs) names.define(port.value);
  for (const auto& constant : model.constants) names.define(constant.first);
  for (const auto& variable : model.variables) names.define(variable.first);
  names.check(model.nodes);
  for (const ModelPort& port : model.outputs) {
    if (!names.is_visible(port.value))
      refuse("nothing defines the output {}", io::quoted(port.name));
  }
  for_each_node(model.nodes, check_choice);
}

}  // namespace tegula::import
