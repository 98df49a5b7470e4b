#include "import/model.hpp"

#include <algorithm>
#include <unordered_set>

#include "base/fail.hpp"
#include "io/quoting.hpp"

namespace tegula::import {
namespace {

using Names = std::unordered_set<std::string>;

void keep_needed(std::vector<Node>& nodes, Names& needed) {
  std::vector<Node> kept;
  const auto is_needed = [&needed](const std::string& value) { return needed.contains(value); };
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (std::none_of(node->outputs.begin(), node->outputs.end(), is_needed)) continue;
    for (Branch& branch : node->branches) {
      needed.insert(branch.outputs.begin(), branch.outputs.end());
      keep_needed(branch.nodes, needed);
    }
    for_each_read(*node, [&needed](const std::string& value) { needed.insert(value); });
    kept.push_back(std::move(*node));
  }
  std::reverse(kept.begin(), kept.end());
  nodes = std::move(kept);
}

}  // namespace

const Constant* Model::constant(const std::string& value) const {
  const auto found = constants.find(value);
  return found == constants.end() ? nullptr : &found->second;
}

std::string Model::fresh_name(std::string_view hint) {
  constexpr std::size_t longest_hint = 200;
  // Should a file have such a name after all, it is refused as defined twice.
  return fmt::format("{} (#{})", hint.substr(0, longest_hint), ++names_given);
}

std::string Model::add_constant(std::string_view hint, Constant value) {
  std::string name = fresh_name(hint);
  if (!constants.emplace(name, std::move(value)).second) {
    refuse("the value {} is defined twice", io::quoted(name));
  }
  return name;
}

void for_each_read(const Node& node, const std::function<void(const std::string&)>& visit) {
  const auto visit_named = [&visit](const std::string& value) {
    if (!value.empty()) visit(value);
  };
  for (const std::string& value : node.inputs) visit_named(value);
  for (const auto& attribute : node.attributes) {
    if (const auto* value = std::get_if<ValueName>(&attribute.second)) visit_named(value->name);
    if (const auto* values = std::get_if<std::vector<ValueName>>(&attribute.second)) {
      for (const ValueName& value : *values) visit_named(value.name);
    }
  }
  for (const Branch& branch : node.branches) {
    for (const Node& inner : branch.nodes) for_each_read(inner, visit);
    for (const std::string& value : branch.outputs) visit_named(value);
  }
}

void for_each_node(const std::vector<Node>& nodes, const std::function<void(const Node&)>& visit) {
  for (const Node& node : nodes) {
    visit(node);
    for (const Branch& branch : node.branches) for_each_node(branch.nodes, visit);
  }
}

std::size_t count_named(const std::vector<std::string>& values) {
  std::size_t count = values.size();
  while (count > 0 && values[count - 1].empty()) --count;
  return count;
}

bool is_choice(const Node& node) {
  return node.branches.size() == 2 && node.inputs.size() == 1 && !node.inputs[0].empty() &&
         node.attributes.empty();
}

std::string label_of(const Node& node) {
  const std::string op = io::excerpt(node.op);
  if (!node.name.empty()) return fmt::format("node {} ({})", io::quoted(node.name), op);
  if (node.outputs.empty()) return fmt::format("a node ({})", op);
  return fmt::format("the node that makes {} ({})", io::quoted(node.outputs.front()), op);
}

void drop_unused(Model& model) {
  Names needed;
  for (const ModelPort& port : model.outputs) needed.insert(port.value);
  keep_needed(model.nodes, needed);
  const auto is_unused = [&needed](const auto& named) { return !needed.contains(named.first); };
  std::erase_if(model.constants, is_unused);
  std::erase_if(model.variables, is_unused);
}

}  // namespace tegula::import
