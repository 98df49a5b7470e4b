#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "import/pattern.hpp"

// What lets a convolution do the work of the nodes after it: a batch norm goes into its weight and
// bias, and constant bounds become numbers, which its kernel can apply.

namespace tegula::import {
namespace {

using Reals = std::vector<double>;

/// A format's two ops. Their parameters are inputs if they have a position, or else attributes.
struct Parameter {
  std::string_view name{};
  std::size_t position = 0;
};
struct Spelling {
  std::string_view format;
  std::string_view convolution;
  Parameter weight;
  Parameter bias;
  std::string_view batch_norm;
  Parameter scale;
  Parameter shift;
  Parameter mean;
  Parameter variance;
};
constexpr Spelling spellings[] = {
    {"onnx", "Conv", {"", 1}, {"", 2}, "BatchNormalization", {"", 1}, {"", 2}, {"", 3}, {"", 4}},
    {"coreml",
     "conv",
     {"weight"},
     {"bias"},
     "batch_norm",
     {"gamma"},
     {"beta"},
     {"mean"},
     {"variance"}}};

bool is_op(const Node& node, std::string_view op) {
  return !node.is_call && node.op == op && !node.inputs.empty() && node.outputs.size() == 1;
}

/// Empty if it is left out, and nothing if it is no value.
std::optional<std::string> value_of(const Node& node, Parameter parameter) {
  if (parameter.position > 0) {
    return parameter.position < node.inputs.size() ? node.inputs[parameter.position] : "";
  }
  if (!node.attributes.contains(parameter.name)) return "";
  const auto* value = node.attribute<ValueName>(parameter.name);
  return value == nullptr ? std::nullopt : std::optional(value->name);
}

void set_value(Node& node, Parameter parameter, std::string value) {
  if (parameter.position == 0) {
    node.attributes[std::string(parameter.name)] = ValueName{std::move(value)};
    return;
  }
  node.inputs.resize(std::max(node.inputs.size(), parameter.position + 1));
  node.inputs[parameter.position] = std::move(value);
}

/// The elements of a constant of float32 or float64.
struct Floats {
  DType dtype;
  Shape shape;
  Reals elements;

  Constant constant() const {
    Constant value = dtype == DType::float64
                         ? constant_of(elements, shape)
                         : constant_of(std::vector<float>(elements.begin(), elements.end()), shape);
    value.is_weight = true;
    return value;
  }
};

/// Looks through the copies that exporters make of equal constants, and a widening from float16.
std::optional<Floats> floats_of(const Model& model, const Wiring& wiring, std::string value) {
  bool is_widened = false;
  while (const std::optional<std::size_t> maker = wiring.maker(value)) {
    const Node& node = model.nodes[*maker];
    const auto* dtype = node.attribute<std::string>("dtype");
    const bool widens =
        node.is_call && node.op == "astype" && dtype != nullptr && *dtype == "float32";
    if (node.inputs.size() != 1 || !(widens || is_op(node, "Identity"))) return std::nullopt;
    is_widened = is_widened || widens;
    value = node.inputs[0];
  }
  const Constant* constant = model.constant(value);
  if (constant == nullptr) return std::nullopt;
  const DType dtype = constant->dtype;
  if (is_widened ? dtype != DType::float16 : dtype != DType::float32 && dtype != DType::float64) {
    return std::nullopt;
  }
  return Floats{is_widened ? DType::float32 : dtype, constant->shape, constant->reals()};
}

/// The batch norm's epsilon, unless it trains or has statistics for each position.
std::optional<double> epsilon_at_inference(const Node& norm) {
  double epsilon = 1e-5;
  for (const auto& [name, value] : norm.attributes) {
    if (name == "training_mode" && value != Attribute(Index{0})) return std::nullopt;
    if (name == "spatial" && value != Attribute(Index{1})) return std::nullopt;
    if (name != "epsilon") continue;
    if (!std::holds_alternative<double>(value)) return std::nullopt;
    epsilon = std::get<double>(value);
  }
  return epsilon >= 0 ? std::optional(epsilon) : std::nullopt;
}

/// The convolution that gives what `norm` does. Its old constants stay for their other readers.
std::optional<Node> folded(Model& model, const Wiring& wiring, const Spelling& names,
                           Node convolution, const Node& norm) {
  const std::optional<double> epsilon = epsilon_at_inference(norm);
  const std::string weight_name = value_of(convolution, names.weight).value_or("");
  std::optional<Floats> weight = floats_of(model, wiring, weight_name);
  if (!epsilon || !weight || weight->shape.size() < 3 || weight->elements.empty()) {
    return std::nullopt;
  }
  const Shape shape{weight->shape[0]};
  const auto filters = static_cast<std::size_t>(shape[0]);
  // Empty if it is not a constant for each filter.
  const auto per_filter = [&](const Node& node, Parameter parameter, Reals if_absent = {}) {
    const std::optional<std::string> name = value_of(node, parameter);
    if (name && name->empty()) return if_absent;
    const std::optional<Floats> given = name ? floats_of(model, wiring, *name) : std::nullopt;
    return given && given->shape == shape ? given->elements : Reals();
  };
  Floats bias{weight->dtype, shape, per_filter(convolution, names.bias, Reals(filters, 0))};
  const Reals scale = per_filter(norm, names.scale, Reals(filters, 1));
  const Reals shift = per_filter(norm, names.shift, Reals(filters, 0));
  const Reals mean = per_filter(norm, names.mean);
  const Reals variance = per_filter(norm, names.variance);
  if (bias.elements.empty() || scale.empty() || shift.empty() || mean.empty() || variance.empty()) {
    return std::nullopt;
  }

  const std::size_t depth = weight->elements.size() / filters;
  for (std::size_t filter = 0; filter < filters; ++filter) {
    const double factor = scale[filter] / std::sqrt(variance[filter] + *epsilon);
    bias.elements[filter] = (bias.elements[filter] - mean[filter]) * factor + shift[filter];
    for (double& element : std::span(weight->elements).subspan(filter * depth, depth)) {
      element *= factor;
    }
  }
  // Infinite weights of both signs would give a NaN where the batch norm gives an infinity.
  const auto fits = [](double x) { return std::abs(x) <= std::numeric_limits<float>::max(); };
  if (!std::ranges::all_of(weight->elements, fits) || !std::ranges::all_of(bias.elements, fits)) {
    return std::nullopt;
  }
  set_value(convolution, names.weight, model.add_constant(weight_name, weight->constant()));
  set_value(convolution, names.bias, model.add_constant(weight_name + "_bias", bias.constant()));
  convolution.outputs = norm.outputs;
  return convolution;
}

void fold_batch_norms(Model& model) {
  const auto* names = std::ranges::find(spellings, model.format, &Spelling::format);
  if (names == std::end(spellings)) return;
  const Wiring wiring(model);
  for (Node& norm : model.nodes) {
    if (!is_op(norm, names->batch_norm) || !wiring.is_read_once(norm.inputs[0])) continue;
    const std::optional<std::size_t> maker = wiring.maker(norm.inputs[0]);
    if (!maker || !is_op(model.nodes[*maker], names->convolution)) continue;
    if (auto both = folded(model, wiring, *names, model.nodes[*maker], norm)) {
      norm = std::move(*both);
    }
  }
}

/// ONNX's `Clip` takes its bounds as tensors, as in each ReLU6.
void write_out_bounds(Model& model) {
  if (model.format != "onnx") return;
  const Wiring wiring(model);
  for (Node& node : model.nodes) {
    if (!is_op(node, "Clip") || node.inputs.size() < 2) continue;
    Node call{.name = node.name,
              .op = "clip",
              .inputs = {node.inputs[0]},
              .outputs = node.outputs,
              .is_call = true};
    const auto write_out = [&](const char* name, std::size_t position) {
      if (position >= node.inputs.size() || node.inputs[position].empty()) return true;
      const std::optional<Floats> bound = floats_of(model, wiring, node.inputs[position]);
      if (!bound || !bound->shape.empty() || !std::isfinite(bound->elements[0])) return false;
      call.attributes[name] = bound->elements[0];
      return true;
    };
    if (write_out("min", 1) && write_out("max", 2)) node = std::move(call);
  }
}

const PatternEntry folding_entry{40, "batch-norm", fold_batch_norms};
const PatternEntry bounds_entry{40, "clip", write_out_bounds};

}  // namespace
}  // namespace tegula::import
