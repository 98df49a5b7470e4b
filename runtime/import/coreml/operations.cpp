#include "import/coreml/operations.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "base/fail.hpp"
#include "import/coreml/types.hpp"
#include "io/quoting.hpp"

namespace tegula::import::coreml {
namespace {

constexpr std::array<std::string_view, 6> operands{"x", "y", "values", "cond", "a", "b"};
/// Parameters that stay tensors however small, since their types count.
constexpr std::array<std::string_view, 10> typed_parameters{
    "attn_mask",      "data",  "input",      "lut",    "nonzero_data",
    "quantized_data", "scale", "source_val", "update", "updates"};
constexpr std::array<std::string_view, 5> weight_parameters{"alpha", "beta", "bias", "gamma",
                                                            "weight"};
constexpr Index longest_setting = 16;

template <class Names>
bool is_among(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

/// An argument: the name of a value, or a value that stands in the operation.
struct Binding {
  std::string name;
  /// Null unless it is constant.
  const schema::Value* value;
};

using Parameters = std::map<std::string, std::vector<Binding>, std::less<>>;

const schema::Value* attribute_of(const schema::Operation& operation, std::string_view name) {
  for (const auto& attribute : operation.attributes()) {
    if (attribute.name() == name) return &attribute.value();
  }
  return nullptr;
}

Attribute written_out(const Constant& value) {
  if (is_floating(value.dtype)) return value.reals()[0];
  std::vector<Index> integers = value.integers();
  if (!value.shape.empty()) return integers;
  if (value.dtype == DType::boolean) return integers[0] != 0;
  return integers[0];
}

class OperationReader {
 public:
  OperationReader(Model& model, int version, const Package& package)
      : model_(model), version_(version), package_(package) {}

  void read(const schema::Block& block) {
    for (const schema::Operation& operation : block.operations()) {
      if (operation.op() == "const") note_constant(operation);
    }
    for (const schema::Operation& operation : block.operations()) {
      if (operation.op() != "const") add_node(operation);
    }
    for (const std::string& output : block.outputs()) tensor_name(named(output));
  }

 private:
  void note_constant(const schema::Operation& operation) {
    const schema::Value* value = attribute_of(operation, "val");
    if (operation.outputs_size() != 1 || value == nullptr) {
      refuse("a const op must have one output and a value");
    }
    const std::string& name = operation.outputs(0).name();
    if (!constants_.emplace(name, value).second) refuse("{} is defined twice", io::quoted(name));
  }

  Binding named(const std::string& name) const {
    if (name.empty()) refuse("a value has no name");
    const auto found = constants_.find(name);
    return {name, found == constants_.end() ? nullptr : found->second};
  }

  Parameters parameters_of(const schema::Operation& operation, const std::string& hint) {
    Parameters parameters;
    const auto in_place = [&](const std::string& key, const schema::Value& value) {
      return Binding{model_.fresh_name(hint + "_" + key), &value};
    };
    for (const auto& input : operation.inputs()) {
      std::vector<Binding> bindings;
      for (const auto& binding : input.argument().bindings()) {
        bindings.push_back(binding.has_value() ? in_place(input.name(), binding.value())
                                               : named(binding.name()));
      }
      if (!bindings.empty()) parameters[input.name()] = std::move(bindings);
    }
    // Before iOS 18 these ops hold their parameters as attributes. Those of others are remarks.
    if (!operation.op().starts_with("constexpr_")) return parameters;
    for (const auto& attribute : operation.attributes()) {
      if (attribute.name() == "name") continue;
      parameters[attribute.name()] = {in_place(attribute.name(), attribute.value())};
    }
    return parameters;
  }

  Constant constant(const Binding& binding) const {
    try {
      return constant_in(*binding.value, package_);
    } catch (const Error& error) {
      refuse("the constant {}: {}", io::quoted(binding.name), error.what());
    }
  }

  /// Makes sure that the model has the value, in the type in which it is computed.
  std::string tensor_name(const Binding& binding, bool is_weight = false) {
    const std::string& name = binding.name;
    if (binding.value == nullptr || !added_.insert(name).second) return name;
    if (!dtype_in(binding.value->type())) {
      model_.unsupported.insert(
          fmt::format("constants of the type {}", unsupported_type_name(binding.value->type())));
      model_.constants[name] = constant_of(DType::float32, {0}, "");
      return name;
    }
    Constant value = constant(binding);
    value.is_weight = is_floating(value.dtype) && !value.shape.empty() && is_weight;
    const DType computed = computed_as(value.dtype);
    if (computed == value.dtype) {
      model_.constants[name] = std::move(value);
      return name;
    }
    // It stays narrow in its file and in a saved package, and is widened once for all runs.
    Node widening{name, "astype", version_, {model_.add_constant(name, std::move(value))}, {name}};
    widening.attributes["dtype"] = std::string(name_of(computed));
    widening.is_call = true;
    model_.nodes.push_back(std::move(widening));
    return name;
  }

  Attribute attribute(std::string_view key, const std::vector<Binding>& bindings) {
    if (bindings.size() > 1) {
      std::vector<ValueName> names;
      names.reserve(bindings.size());
      for (const Binding& binding : bindings) names.push_back({tensor_name(binding)});
      return names;
    }
    const Binding& only = bindings[0];
    if (only.value != nullptr && !is_among(typed_parameters, key)) {
      if (const std::string* text = text_in(*only.value)) return *text;
      if (dtype_in(only.value->type())) {
        const Constant value = constant(only);
        const bool is_short_list = value.shape.size() == 1 && value.size() <= longest_setting;
        if (value.shape.empty() || (is_short_list && !is_floating(value.dtype))) {
          return written_out(value);
        }
      }
    }
    return ValueName{tensor_name(only, is_among(weight_parameters, key))};
  }

  /// Conversion to float16 turns the ends of float32's range into infinities. Attention masks are
  /// multiplied by one of those, and would have NaN where they had zero.
  void restore_factors(Parameters& parameters) {
    for (auto& [key, bindings] : parameters) {
      Binding& factor = bindings[0];
      if (factor.value == nullptr || dtype_in(factor.value->type()) != DType::float16) continue;
      const Constant value = constant(factor);
      if (value.size() != 1 || !std::isinf(value.reals()[0])) continue;
      constexpr float largest = std::numeric_limits<float>::max();
      const std::vector<float> end{value.reals()[0] < 0 ? -largest : largest};
      factor = {model_.add_constant(factor.name, constant_of(end, value.shape)), nullptr};
    }
  }

  /// Before iOS 18, indices and masks are bytes of packed bits, and the shape is given apart.
  void unpack(Parameters& parameters) {
    const auto given = [&](std::string_view key) {
      const auto found = parameters.find(key);
      if (found == parameters.end() || found->second[0].value == nullptr) {
        refuse("'{}' must be a constant", key);
      }
      return constant(found->second[0]);
    };
    const bool has_table = parameters.contains("lut");
    const std::string key = has_table ? "indices" : "mask";
    const auto choices = static_cast<std::uint64_t>(has_table ? given("lut").size() : 2);
    if (choices < 2 || choices > 256 || !std::has_single_bit(choices)) {
      refuse("a palette cannot have {} entries", choices);
    }
    Constant fields = unpacked(given(key).bytes(), std::countr_zero(choices), DType::uint8,
                               given("shape").integers());
    parameters[key] = {{model_.add_constant(key, std::move(fields)), nullptr}};
    parameters.erase("shape");
  }

  /// A label that is a string gives way to its position.
  void take_classes(Node& node, const schema::Value& classes) {
    std::vector<std::string> names;
    std::vector<Index> labels;
    for (const schema::Value& item : classes.immediate().list().items()) {
      const schema::Elements& elements = item.immediate().elements();
      names.insert(names.end(), elements.texts().items().begin(), elements.texts().items().end());
      labels.insert(labels.end(), elements.longs().items().begin(), elements.longs().items().end());
    }
    if (names.empty()) {
      node.attributes["labels"] = std::move(labels);
    } else {
      model_.facts.push_back(fmt::format("{} classes: {}", names.size(), io::listed(names)));
      node.attributes["names"] = std::move(names);
    }
  }

  void take_parameters(Node& node, Parameters parameters) {
    if (node.op == "mul") restore_factors(parameters);
    if (node.op.starts_with("constexpr_") && parameters.contains("shape")) unpack(parameters);
    for (const auto& [key, bindings] : parameters) {
      if (is_among(operands, key)) continue;
      if (node.op == "classify" && key == "classes" && bindings[0].value != nullptr) {
        take_classes(node, *bindings[0].value);
      } else {
        node.attributes[key] = attribute(key, bindings);
      }
    }
    for (const std::string_view key : operands) {
      const auto found = parameters.find(key);
      if (found == parameters.end()) continue;
      for (const Binding& binding : found->second) {
        // Such as an embedding's table.
        const bool is_weight = binding.value != nullptr && binding.value->has_blob();
        node.inputs.push_back(tensor_name(binding, is_weight));
      }
    }
  }

  void add_node(const schema::Operation& operation) {
    Node node{"", operation.op(), version_};
    for (const schema::Variable& output : operation.outputs()) {
      if (named(output.name()).value != nullptr) {
        refuse("{} is defined twice", io::quoted(output.name()));
      }
      node.outputs.push_back(output.name());
    }
    if (!node.outputs.empty()) node.name = node.outputs[0];
    try {
      take_parameters(node, parameters_of(operation, node.name));
    } catch (const Error& error) {
      refuse("{}: {}", label_of(node), error.what());
    }
    model_.nodes.push_back(std::move(node));
  }

  Model& model_;
  int version_;
  const Package& package_;
  std::unordered_map<std::string, const schema::Value*> constants_;
  std::set<std::string> added_;
};

}  // namespace

void add_operations(Model& model, const schema::Block& block, int version, const Package& package) {
  OperationReader(model, version, package).read(block);
}

}  // namespace tegula::import::coreml
