#include "import/patterns/matching.hpp"

#include <algorithm>

#include "import/onnx/types.hpp"

namespace tegula::import {
namespace {

struct Spelling {
  Role role;
  std::string_view onnx;
  std::string_view coreml;
  std::size_t operands;
};

constexpr std::array<Spelling, 17> spellings{{
    {Role::identity, "Identity", "identity", 1},
    {Role::cast, "Cast", "cast", 1},
    {Role::add, "Add", "add", 2},
    {Role::subtract, "Sub", "sub", 2},
    {Role::multiply, "Mul", "mul", 2},
    {Role::divide, "Div", "real_div", 2},
    {Role::power, "Pow", "pow", 2},
    {Role::square, "", "square", 1},
    {Role::sqrt, "Sqrt", "sqrt", 1},
    {Role::reciprocal, "Reciprocal", "", 1},
    {Role::erf, "Erf", "erf", 1},
    {Role::tanh, "Tanh", "tanh", 1},
    {Role::is_nan, "IsNaN", "", 1},
    {Role::where, "Where", "select", 3},
    {Role::mean, "ReduceMean", "reduce_mean", 1},
    {Role::matmul, "MatMul", "matmul", 2},
    {Role::softmax, "Softmax", "softmax", 1},
}};

/// Longer chains of copies or casts are left alone, which keeps matching linear in the model.
constexpr int most_steps = 8;

bool casts_to_floating(const Node& node) {
  if (const auto* name = node.attribute<std::string>("dtype")) return name->starts_with("fp");
  const auto* code = node.attribute<Index>("to");
  const std::optional<DType> dtype = code != nullptr ? onnx::find_dtype(*code) : std::nullopt;
  return dtype && is_floating(*dtype);
}

/// A cast to a type that holds every number of a narrower one, and float64's within rounding.
bool widens(const Node& node) {
  constexpr Index onnx_float = 1;
  const auto* code = node.attribute<Index>("to");
  const auto* name = node.attribute<std::string>("dtype");
  if (role_of(node) == Role::cast) return name != nullptr || *code == onnx_float;
  return node.is_call && node.op == "astype" && name != nullptr && *name == "float32";
}

double tolerance_of(DType dtype) {
  return dtype == DType::float64 ? 1e-12 : dtype == DType::float32 ? 1e-6 : 1e-3;
}

}  // namespace

Role role_of(const Node& node) {
  if (node.is_call || node.op.empty() || node.outputs.size() != 1) return Role::other;
  for (const auto& [role, onnx, coreml, operands] : spellings) {
    if (node.op != onnx && node.op != coreml) continue;
    const bool has_settings =
        role == Role::cast || role == Role::mean || role == Role::matmul || role == Role::softmax;
    const bool has_operands =
        (node.inputs.size() == operands || (role == Role::mean && node.inputs.size() == 2)) &&
        std::find(node.inputs.begin(), node.inputs.end(), "") == node.inputs.end();
    const bool is_plain = has_operands && (has_settings || node.attributes.empty());
    return is_plain && (role != Role::cast || casts_to_floating(node)) ? role : Role::other;
  }
  return Role::other;
}

const std::string& Matcher::source(const std::string& value) const {
  const std::string* name = &value;
  for (int step = 0; step < most_steps; ++step) {
    const std::optional<std::size_t> position = wiring_.maker(*name);
    if (!position || role_of(model_.nodes[*position]) != Role::identity) break;
    name = model_.nodes[*position].inputs.data();
  }
  return *name;
}

const Node* Matcher::maker(const std::string& value) const {
  const std::optional<std::size_t> position = wiring_.maker(source(value));
  return position ? &model_.nodes[*position] : nullptr;
}

const Node* Matcher::maker(const std::string& value, Role role) const {
  const Node* node = maker(value);
  return node != nullptr && role_of(*node) == role ? node : nullptr;
}

std::optional<Number> Matcher::number(const std::string& value) const {
  const Node* cast = maker(value);
  if (cast != nullptr && !widens(*cast)) return std::nullopt;
  const Constant* constant = model_.constant(source(cast != nullptr ? cast->inputs[0] : value));
  if (constant == nullptr || !is_floating(constant->dtype) || constant->size() != 1 ||
      constant->shape.size() > 1) {
    return std::nullopt;
  }
  const double tolerance =
      std::max(tolerance_of(constant->dtype), cast != nullptr ? tolerance_of(DType::float32) : 0);
  return Number{constant->reals()[0], tolerance, !constant->shape.empty()};
}

std::optional<Number> Matcher::exponent(const std::string& value) const {
  const Constant* constant = model_.constant(source(value));
  if (constant == nullptr || !is_integer(constant->dtype) || !constant->shape.empty()) {
    return number(value);
  }
  return Number{constant->reals()[0], 0, false};
}

std::vector<Index> Matcher::kept_axes(const Node& mean) const {
  constexpr Index most_axes = 8;
  const auto* onnx_keeps = mean.attribute<Index>("keepdims");
  const auto* coreml_keeps = mean.attribute<bool>("keep_dims");
  const bool keeps = mean.op == "ReduceMean" ? !mean.attributes.contains("keepdims") ||
                                                   (onnx_keeps != nullptr && *onnx_keeps == 1)
                                             : coreml_keeps != nullptr && *coreml_keeps;
  if (!keeps) return {};
  if (mean.inputs.size() == 1) {
    const auto* axes = mean.attribute<std::vector<Index>>("axes");
    return axes != nullptr ? *axes : std::vector<Index>();
  }
  const Constant* axes = model_.constant(source(mean.inputs[1]));
  const bool is_list = axes != nullptr && is_integer(axes->dtype) && axes->size() <= most_axes;
  return is_list ? axes->integers() : std::vector<Index>();
}

void replace_by_call(Node& node, std::string function, std::vector<std::string> inputs,
                     decltype(Node::attributes) attributes) {
  while (inputs.back().empty()) inputs.pop_back();
  node.op = std::move(function);
  node.inputs = std::move(inputs);
  node.attributes = std::move(attributes);
  node.is_call = true;
}

}  // namespace tegula::import
