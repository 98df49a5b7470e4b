#include "import/op_table.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "import/model.hpp"
#include "io/quoting.hpp"
#include "job/values.hpp"

namespace tegula::import {
namespace {

using Table = std::vector<OpEntry>;

std::vector<std::pair<std::string_view, void (*)(OpList&)>>& families() {
  static std::vector<std::pair<std::string_view, void (*)(OpList&)>> all;
  return all;
}

std::pair<std::string_view, int> key_of(const OpEntry& entry) {
  return {entry.spec.name, entry.spec.since};
}

std::map<std::string_view, OpList> gather_tables() {
  std::map<std::string_view, OpList> tables;
  for (const auto& [format, list_ops] : families()) list_ops(tables[format]);
  for (auto& named : tables) {
    Table& table = named.second.entries;
    std::sort(table.begin(), table.end(), [](auto& a, auto& b) { return key_of(a) < key_of(b); });
    const auto twin = std::adjacent_find(table.begin(), table.end(),
                                         [](auto& a, auto& b) { return key_of(a) == key_of(b); });
    if (twin != table.end()) fail("internal error: the op {} is listed twice", twin->spec.name);
  }
  return tables;
}

bool has_word(std::string_view words, std::string_view wanted) {
  while (!words.empty()) {
    const std::string_view word = words.substr(0, words.find(' '));
    if (!word.empty() && word == wanted) return true;
    words.remove_prefix(std::min(word.size() + 1, words.size()));
  }
  return false;
}

/// What the table lacks for an op with so many inputs and such attributes.
template <class Attributes>
std::vector<std::string> lacks(std::string_view format, std::string_view op, int version,
                               std::size_t inputs, const Attributes& attributes) {
  const std::string name = io::excerpt(op);
  const OpEntry* entry = find_op(format, op, version);
  if (entry == nullptr) {
    const bool has_newer = find_op(format, op, std::numeric_limits<int>::max()) != nullptr;
    return {has_newer ? fmt::format("{} of opset {}", name, version) : name};
  }
  std::vector<std::string> all;
  const OpSpec& spec = entry->spec;
  if (inputs < spec.inputs.least || inputs > spec.inputs.most) {
    all.push_back(fmt::format("{} with {} input{}", name, inputs, inputs == 1 ? "" : "s"));
  }
  for (const auto& attribute : attributes) {
    if (has_word(spec.attributes, attribute.first)) continue;
    all.push_back(fmt::format("{} with the attribute {}", name, io::quoted(attribute.first)));
  }
  return all;
}

std::vector<std::string> lacks_for(std::string_view format, const Node& node) {
  if (node.is_call || is_choice(node)) return {};
  std::vector<std::string> all =
      lacks(format, node.op, node.version, count_named(node.inputs), node.attributes);
  const OpEntry* entry = find_op(format, node.op, node.version);
  if (entry == nullptr) return all;
  if (!entry->call.empty() && count_named(node.outputs) > 1) {
    all.push_back(fmt::format("{} with {} outputs", node.op, count_named(node.outputs)));
  }
  if (all.empty() && (!entry->function || !node.branches.empty())) {
    all.push_back(node.op + " in this form");
  }
  if (!all.empty() || entry->spec.objection == nullptr) return all;
  const std::string objection = entry->spec.objection(node);
  if (!objection.empty()) all.push_back(fmt::format("{} with {}", node.op, objection));
  return all;
}

}  // namespace

void OpList::add(const OpSpec& spec, OpFunction function) {
  entries.push_back({spec, std::move(function)});
}

void OpList::add_call(const OpSpec& spec, std::string_view job_function) {
  const auto call = [job_function](const NodeCall& node) -> Results {
    std::vector<Dynamic> inputs(node.input_count());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (node.has(i)) inputs[i] = node.tensor(i);
    }
    return *job::table_function(job_function).call(std::move(inputs)).as<Tensor>();
  };
  entries.push_back({spec, call, job_function});
}

OpFamily::OpFamily(std::string_view format, void (*list_ops)(OpList&)) {
  families().emplace_back(format, list_ops);
}

const Table& ops_of(std::string_view format) {
  static const std::map<std::string_view, OpList> tables = gather_tables();
  static const Table none;
  const auto found = tables.find(format);
  return found == tables.end() ? none : found->second.entries;
}

const OpEntry* find_op(std::string_view format, std::string_view name, int version) {
  const Table& table = ops_of(format);
  const auto after = std::partition_point(table.begin(), table.end(), [&](const OpEntry& entry) {
    return key_of(entry) <= std::pair(name, version);
  });
  return after != table.begin() && after[-1].spec.name == name ? &after[-1] : nullptr;
}

std::vector<Tensor> call_op(std::string_view format, const NodeCall& node) {
  const std::vector<std::string> missing =
      lacks(format, node.op(), node.version(), node.input_count(), node.attributes());
  if (!missing.empty()) refuse("{} is not supported", missing.front());
  const OpFunction& function = find_op(format, node.op(), node.version())->function;
  if (!function) refuse("{} is not supported outside a model's file", node.op());
  std::vector<Tensor> results = function(node).tensors;
  if (results.size() < node.output_count()) {
    refuse("{} with {} outputs is not supported", node.op(), node.output_count());
  }
  results.resize(node.output_count());
  return results;
}

std::vector<std::string> unsupported_in(const Model& model) {
  std::set<std::string> all = model.unsupported;
  for_each_node(model.nodes, [&](const Node& node) {
    for (std::string& lack : lacks_for(model.format, node)) all.insert(std::move(lack));
  });
  return {all.begin(), all.end()};
}

}  // namespace tegula::import
