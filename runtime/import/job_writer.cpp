#include "import/job_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <unordered_map>

#include "exec/definition.hpp"
#include "exec/labels.hpp"
#include "exec/tuning.hpp"
#include "io/quoting.hpp"
#include "job/writer.hpp"

namespace tegula::import {
namespace {

using Texts = std::vector<std::string>;

std::string literal(const std::string& text) { return job::write_literal(text); }

template <class Items>
std::string list_of(const Items& items) {
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string nested(std::span<const Index> elements, std::span<const Index> shape) {
  if (shape.empty()) return job::write_literal(elements.front());
  const std::size_t part = elements.size() / static_cast<std::size_t>(shape.front());
  Texts items;
  for (std::size_t start = 0; start < elements.size(); start += part) {
    items.push_back(nested(elements.subspan(start, part), shape.subspan(1)));
  }
  return list_of(items);
}

/// The end of a name says the most about it, as in "/encoder/layer.0/query/MatMul_output_0".
std::string identifier_like(std::string_view name, std::size_t number) {
  constexpr std::size_t longest = 28;
  std::string stem;
  for (const char c : name.substr(name.size() - std::min(name.size(), longest))) {
    const bool is_letter = (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z');
    if (is_letter || (c >= '0' && c <= '9' && !stem.empty())) {
      stem += c;
    } else if (!stem.empty() && stem.back() != '_') {
      stem += '_';
    }
  }
  // With the number it is no keyword, no function and no other value's.
  return fmt::format("{}{}{}", stem.empty() ? "v" : stem, stem.ends_with('_') ? "" : "_", number);
}

/// A name for the constants' file: plain ASCII, and no variable's or other constant's.
std::string key_like(std::string name, const std::map<std::string, std::string>& taken) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c < ' ' || c > '~'; }, '_');
  if (name.starts_with(exec::variable_prefix) || name == "__metadata__") name.insert(0, "_");
  while (taken.contains(name)) name += fmt::format("_{}", taken.size());
  return name;
}

class JobWriter {
 public:
  JobWriter(const Model& model, const PlainCallOf& plain_call_of)
      : model_(model), plain_call_of_(plain_call_of) {}

  WrittenJob write() && {
    job_.text = exec::labelled_heading;
    line(fmt::format("{}()", exec::tuning_function));
    for (const ModelPort& port : model_.inputs) write_feed(port);
    label("the weights");
    for (const auto& variable : model_.variables) write_variable(variable.first);
    for (const auto& constant : model_.constants) write_constant(constant.first, constant.second);
    write_nodes(model_.nodes);
    for (const ModelPort& port : model_.outputs) write_target(port);
    return std::move(job_);
  }

 private:
  void line(std::string_view text) { job_.text.append(4 * depth_, ' ').append(text).append("\n"); }
  void label(std::string_view text) { job_.text.append("# ").append(text).append("\n"); }

  std::string define(const std::string& value) {
    if (value.empty()) return "_";
    return names_.try_emplace(value, identifier_like(value, names_.size())).first->second;
  }
  std::string name_of_value(const std::string& value) const {
    return value.empty() ? "None" : names_.at(value);
  }

  static std::string type_arguments(const Port& port) {
    return fmt::format("{}, dtype=\"{}\"", list_of(port.shape), name_of(port.dtype));
  }

  void write_feed(const ModelPort& port) {
    const std::string name = define(port.value);
    label("the input " + io::quoted(port.name));
    line(fmt::format("{} = feed({}, {})", name, literal(port.name), type_arguments(port_of(port))));
    for (std::size_t axis = 0; axis < port.shape->size(); ++axis) {
      if ((*port.shape)[axis].length == -1) write_limits(port, axis);
    }
    if (port.allowed_shapes.empty()) return;
    Texts shapes;
    for (const Shape& shape : port.allowed_shapes) shapes.push_back(to_string(shape));
    const std::string rule = fmt::format("the shape of {} must be among {}, not ",
                                         io::quoted(port.name), list_of(shapes));
    line(fmt::format("assert {0}.shape in {1}, {2} + str({0}.shape)", name, list_of(shapes),
                     literal(rule)));
  }

  void write_limits(const ModelPort& port, std::size_t axis) {
    const Dimension& dimension = (*port.shape)[axis];
    const Axis own{fmt::format("{}.shape[{}]", name_of_value(port.value), axis),
                   fmt::format("axis {} of {}", axis, io::quoted(port.name))};
    const auto require = [&](std::string_view relation, const std::string& other,
                             const std::string& rule) {
      line(fmt::format("assert {0} {1} {2}, {3} + str({2}) + \", not \" + str({0})", own.length,
                       relation, other, literal(own.description + " must " + rule + " ")));
    };
    if (dimension.least > 0) require(">=", std::to_string(dimension.least), "be at least");
    if (dimension.most >= 0) require("<=", std::to_string(dimension.most), "be at most");
    if (dimension.symbol.empty()) return;
    const auto first = symbols_.emplace(dimension.symbol, own);
    if (first.second) return;
    const Axis& other = first.first->second;
    require("==", other.length,
            fmt::format("agree with {}, as both are {}, and so be", other.description,
                        io::quoted(dimension.symbol)));
  }

  static std::string load_of(const std::string& key) {
    return fmt::format("load(\"{}\", name={})", exec::constants_file, literal(key));
  }

  void write_variable(const std::string& value) {
    const std::string key = key_like(value, job_.variables);
    job_.variables.emplace(key, value);
    line(fmt::format("{} = variable({}, {})", define(value), literal(key),
                     load_of(exec::variable_prefix + key)));
  }

  void write_constant(const std::string& value, const Constant& constant) {
    const bool is_small = constant.size() <= most_small_elements;
    const std::string type = type_arguments({{}, constant.shape, constant.dtype});
    // Exporters repeat the same few numbers all over a model.
    if (is_small) {
      const auto first = small_values_.emplace(type + constant.bytes(), value);
      if (!first.second) {
        names_.emplace(value, name_of_value(first.first->second));
        return;
      }
    }
    const std::string name = define(value);
    if (constant.size() == 0) return line(fmt::format("{} = zeros({})", name, type));
    // These mostly give shapes and axes, and are then known without asking the ranks.
    if (is_small && !is_floating(constant.dtype) && constant.dtype != DType::uint64) {
      return line(fmt::format("{} = array({}, dtype=\"{}\")", name,
                              nested(constant.integers(), constant.shape),
                              name_of(constant.dtype)));
    }
    const std::string key = key_like(value, job_.constants);
    job_.constants.emplace(key, value);
    line(fmt::format("{} = {}", name, load_of(key)));
  }

  std::string text_of(const ValueName& value) const { return name_of_value(value.name); }
  template <class Plain>
  std::string text_of(const Plain& value) const {
    return job::write_literal(value);
  }
  template <class Item>
  std::string text_of(const std::vector<Item>& items) const {
    Texts texts;
    texts.reserve(items.size());
    for (const Item& item : items) texts.push_back(text_of(item));
    return list_of(texts);
  }

  void write_nodes(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      label(label_of(node));
      if (is_choice(node)) {
        write_choice(node);
      } else {
        write_call(node);
      }
    }
  }

  void write_call(const Node& node) {
    std::string function(node.is_call ? node.op : plain_call_of_(node));
    const bool is_table_op = function.empty();
    Texts arguments;
    if (is_table_op) {
      function = model_.format + "_op";
      arguments = {literal(node.op), std::to_string(node.version)};
    }
    for (const std::string& value : std::span(node.inputs).first(count_named(node.inputs))) {
      arguments.push_back(name_of_value(value));
    }
    const std::size_t outputs = node.is_call ? node.outputs.size() : count_named(node.outputs);
    if (is_table_op && outputs > 1) arguments.push_back(fmt::format("outputs={}", outputs));
    for (const auto& attribute : node.attributes) {
      arguments.push_back(
          attribute.first + "=" +
          std::visit([this](const auto& x) { return text_of(x); }, attribute.second));
    }
    Texts results;
    for (const std::string& value : std::span(node.outputs).first(outputs)) {
      results.push_back(define(value));
    }
    line(
        fmt::format("{} = {}({})", fmt::join(results, ", "), function, fmt::join(arguments, ", ")));
  }

  void write_choice(const Node& node) {
    for (const Branch& branch : node.branches) {
      const bool is_first = &branch == node.branches.data();
      line(is_first ? fmt::format("if known({}):", name_of_value(node.inputs[0])) : "else:");
      ++depth_;
      write_nodes(branch.nodes);
      for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        line(fmt::format("{} = {}", define(node.outputs[i]), name_of_value(branch.outputs[i])));
      }
      --depth_;
    }
  }

  void write_target(const ModelPort& port) {
    const std::string declared =
        port.dtype && port.shape ? ", shape=" + type_arguments(port_of(port)) : "";
    label("the output " + io::quoted(port.name));
    line(fmt::format("target({}, {}{})", literal(port.name), name_of_value(port.value), declared));
  }

  struct Axis {
    /// An expression.
    std::string length;
    std::string description;
  };

  const Model& model_;
  const PlainCallOf& plain_call_of_;
  WrittenJob job_;
  std::size_t depth_ = 0;
  std::unordered_map<std::string, std::string> names_;
  /// The first axis that has each symbol.
  std::map<std::string, Axis> symbols_;
  /// The first constant of each type and content.
  std::unordered_map<std::string, std::string> small_values_;
};

}  // namespace

WrittenJob write_job(const Model& model, const PlainCallOf& plain_call_of) {
  return JobWriter(model, plain_call_of).write();
}

Port port_of(const ModelPort& port) {
  Port made{port.name, {}, port.dtype.value()};
  for (const Dimension& axis : port.shape.value()) made.shape.push_back(axis.length);
  return made;
}

}  // namespace tegula::import
