#include <algorithm>
#include <cmath>
#include <map>

#include "import/pattern.hpp"
#include "import/patterns/wiring.hpp"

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

/// Looks through the copies that exporters make of equal constants, and a widening from float16.
/// Null unless the value is of float32 or float64.
const Constant* constant_behind(const Model& model, const Wiring& wiring, std::string value) {
  bool is_widened = false;
  while (const std::optional<std::size_t> maker = wiring.maker(value)) {
    const Node& node = model.nodes[*maker];
    const auto* dtype = node.attribute<std::string>("dtype");
    const bool widens =
        node.is_call && node.op == "astype" && dtype != nullptr && *dtype == "float32";
    if (node.inputs.size() != 1 || !(widens || is_op(node, "Identity"))) return nullptr;
    is_widened = is_widened || widens;
    value = node.inputs[0];
  }
  const Constant* constant = model.constant(value);
  if (constant == nullptr) return nullptr;
  const DType dtype = constant->dtype;
  const bool fits =
      is_widened ? dtype == DType::float16 : dtype == DType::float32 || dtype == DType::float64;
  return fits ? constant : nullptr;
}

/// Empty unless it is a constant of that shape.
Reals reals_of(const Model& model, const Wiring& wiring, const std::string& value,
               const Shape& shape) {
  const Constant* constant = constant_behind(model, wiring, value);
  return constant != nullptr && constant->shape == shape ? constant->reals() : Reals();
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

/// A weight may be larger than memory, so it is not read here: nodes multiply it by a factor for
/// each filter, and the executable computes those once.
class Folder {
 public:
  Folder(Model& model, const Spelling& names) : model_(model), names_(names), wiring_(model) {}

  void fold_all() {
    for (Node& norm : model_.nodes) {
      if (!is_op(norm, names_.batch_norm) || !wiring_.is_read_once(norm.inputs[0])) continue;
      const std::optional<std::size_t> maker = wiring_.maker(norm.inputs[0]);
      if (!maker || !is_op(model_.nodes[*maker], names_.convolution)) continue;
      if (auto both = folded(model_.nodes[*maker], norm)) norm = std::move(*both);
    }
    model_.nodes.insert(model_.nodes.end(), products_.begin(), products_.end());
  }

 private:
  /// The convolution that gives what `norm` does. Its old constants stay for their other readers.
  std::optional<Node> folded(Node convolution, const Node& norm) {
    const std::optional<double> epsilon = epsilon_at_inference(norm);
    const std::string name = value_of(convolution, names_.weight).value_or("");
    const Constant* stored =
        scaled_.contains(name) ? &scaled_.at(name) : constant_behind(model_, wiring_, name);
    if (!epsilon || stored == nullptr || stored->shape.size() < 3 || stored->size() == 0) {
      return std::nullopt;
    }
    const Constant weight{promote(stored->dtype, DType::float32), stored->shape};
    const Shape shape{weight.shape[0]};
    const auto filters = static_cast<std::size_t>(shape[0]);
    const auto per_filter = [&](const Node& node, Parameter parameter, Reals if_absent = {}) {
      const std::optional<std::string> value = value_of(node, parameter);
      if (value && value->empty()) return if_absent;
      return value ? reals_of(model_, wiring_, *value, shape) : Reals();
    };
    const Reals mean = per_filter(norm, names_.mean);
    const Reals variance = per_filter(norm, names_.variance);
    if (mean.empty() || variance.empty()) return std::nullopt;
    Reals bias = per_filter(convolution, names_.bias, Reals(filters, 0));
    Reals factors = per_filter(norm, names_.scale, Reals(filters, 1));
    const Reals shift = per_filter(norm, names_.shift, Reals(filters, 0));
    if (bias.empty() || factors.empty() || shift.empty()) return std::nullopt;

    for (std::size_t filter = 0; filter < filters; ++filter) {
      factors[filter] /= std::sqrt(variance[filter] + *epsilon);
      bias[filter] = (bias[filter] - mean[filter]) * factors[filter] + shift[filter];
      // Infinite weights of both signs would give a NaN where the batch norm gives an infinity.
      constexpr double largest = 1e15;
      if (!(std::abs(factors[filter]) <= largest && std::abs(bias[filter]) <= largest))
        return std::nullopt;
    }
    Shape column(weight.shape.size(), 1);
    column[0] = shape[0];
    const std::string product = model_.fresh_name(name);
    products_.push_back({.op = "multiply",
                         .inputs = {name, add(name + "_factor", factors, column, weight.dtype)},
                         .outputs = {product},
                         .is_call = true});
    set_value(convolution, names_.weight, product);
    set_value(convolution, names_.bias, add(name + "_bias", bias, shape, weight.dtype));
    scaled_.emplace(product, weight);
    convolution.outputs = norm.outputs;
    return convolution;
  }

  std::string add(const std::string& name, const Reals& elements, const Shape& shape, DType dtype) {
    return model_.add_constant(
        name, dtype == DType::float64
                  ? constant_of(elements, shape)
                  : constant_of(std::vector<float>(elements.begin(), elements.end()), shape));
  }

  Model& model_;
  const Spelling& names_;
  const Wiring wiring_;
  std::vector<Node> products_;
  /// The types of their results.
  std::map<std::string, Constant> scaled_;
};

void fold_batch_norms(Model& model) {
  const auto* names = std::ranges::find(spellings, model.format, &Spelling::format);
  if (names != std::end(spellings)) Folder(model, *names).fold_all();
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
      const Reals bound = reals_of(model, wiring, node.inputs[position], {});
      if (bound.empty() || !std::isfinite(bound[0])) return false;
      call.attributes[name] = bound[0];
      return true;
    };
    if (write_out("min", 1) && write_out("max", 2)) node = std::move(call);
  }
}

const PatternEntry folding_entry{40, "batch-norm", fold_batch_norms};
const PatternEntry bounds_entry{40, "clip", write_out_bounds};

}  // namespace
}  // namespace tegula::import
