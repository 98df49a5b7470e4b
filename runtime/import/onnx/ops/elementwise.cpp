#include <array>

#include <tegula/elementwise.hpp>

#include "import/compositions/activations.hpp"
#include "import/compositions/widening.hpp"
#include "import/onnx/ops/reading.hpp"
#include "import/onnx/types.hpp"

namespace tegula::import::onnx {
namespace {

struct Plain {
  std::string_view op;
  int since;
  std::string_view function;
};

// Before opset 7 some of these had attributes, and without them meant what they do now.
constexpr auto unary_ops = std::to_array<Plain>({
    {"Abs", 1, "abs"},         {"Acos", 7, "acos"},
    {"Acosh", 9, "acosh"},     {"Asin", 7, "asin"},
    {"Asinh", 9, "asinh"},     {"Atan", 7, "atan"},
    {"Atanh", 9, "atanh"},     {"BitwiseNot", 18, "bitwise_invert"},
    {"Ceil", 1, "ceil"},       {"Cos", 7, "cos"},
    {"Cosh", 9, "cosh"},       {"Erf", 9, "erf"},
    {"Exp", 1, "exp"},         {"Floor", 1, "floor"},
    {"Identity", 1, "clone"},  {"IsNaN", 9, "isnan"},
    {"Log", 1, "log"},         {"Neg", 1, "negative"},
    {"Not", 1, "logical_not"}, {"Reciprocal", 1, "reciprocal"},
    {"Relu", 1, "relu"},       {"Round", 11, "round"},
    {"Sigmoid", 1, "sigmoid"}, {"Sign", 9, "sign"},
    {"Sin", 7, "sin"},         {"Sinh", 9, "sinh"},
    {"Sqrt", 1, "sqrt"},       {"Tan", 7, "tan"},
    {"Tanh", 1, "tanh"},
});
constexpr auto binary_ops = std::to_array<Plain>({
    {"Add", 1, "add"},
    {"And", 1, "logical_and"},
    {"BitwiseAnd", 18, "bitwise_and"},
    {"BitwiseOr", 18, "bitwise_or"},
    {"BitwiseXor", 18, "bitwise_xor"},
    {"Equal", 1, "equal"},
    {"Greater", 1, "greater"},
    {"GreaterOrEqual", 12, "greater_equal"},
    {"Less", 1, "less"},
    {"LessOrEqual", 12, "less_equal"},
    {"Mul", 1, "multiply"},
    {"Or", 1, "logical_or"},
    {"Sub", 1, "subtract"},
    {"Xor", 1, "logical_xor"},
});

/// Integers round towards zero.
Tensor quotient(const Tensor& a, const Tensor& b) {
  if (is_floating(a.dtype())) return a / b;
  const Tensor down = floor_divide(a, b);
  return down + ((down < 0) & (down * b != a));
}

Tensor modulo(const NodeCall& node) {
  const Tensor a = node.tensor(0);
  const Tensor b = node.tensor(1);
  if (!node.flag("fmod")) return a % b;
  return is_floating(a.dtype()) ? copysign(abs(a) % abs(b), a) : a - quotient(a, b) * b;
}

Tensor power(const NodeCall& node) {
  const Tensor base = node.tensor(0);
  const Tensor exponent = node.tensor(1);
  // `pow` is many times slower than the products and roots that models mostly mean by it.
  if (is_floating(base.dtype()) && exponent.size() == 1 && exponent.ndim() <= base.ndim() &&
      node.is_constant(1)) {
    const double number = node.real(1);
    if (number != 3) return pow(base, number);
    const Tensor wide = widened(base);
    return like_input(node, square(wide) * wide);
  }
  if (is_integer(base.dtype()) && is_integer(exponent.dtype())) {
    return like_input(node, pow(astype(base, DType::int64), astype(exponent, DType::int64)));
  }
  return like_input(node, pow(base, exponent));
}

Tensor fold(std::vector<Tensor> inputs, Tensor (*function)(Operand, Operand)) {
  Tensor result = std::move(inputs.front());
  for (std::size_t i = 1; i < inputs.size(); ++i)
    result = function(std::move(result), std::move(inputs[i]));
  return result;
}

Tensor clipped(const NodeCall& node) {
  const auto bound = [&node](const char* attribute, std::size_t input) -> std::optional<Operand> {
    if (node.has(attribute)) return node.real(attribute);
    if (node.has(input)) return node.tensor(input);
    return std::nullopt;
  };
  return clip(node.tensor(0), {bound("min", 1), bound("max", 2)});
}

Tensor infinities(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  return isinf(x) &
         where(x > 0, node.flag("detect_positive", true), node.flag("detect_negative", true));
}

void list_arithmetic(OpList& ops) {
  for (const Plain& plain : unary_ops)
    ops.add_call({plain.op, plain.since, {1, 1}}, plain.function);
  for (const Plain& plain : binary_ops)
    ops.add_call({plain.op, plain.since, {2, 2}}, plain.function);
  ops.add_call({"Where", 9, {3, 3}}, "where");
  ops.add({"Div", 1, {2, 2}},
          [](const NodeCall& node) { return quotient(node.tensor(0), node.tensor(1)); });
  ops.add({"Mod", 10, {2, 2}, "fmod"}, modulo);
  ops.add({"Pow", 1, {2, 2}}, power);
  ops.add({"Max", 1, {1, any_number}},
          [](const NodeCall& node) { return fold(node.tensors(), maximum); });
  ops.add({"Min", 1, {1, any_number}},
          [](const NodeCall& node) { return fold(node.tensors(), minimum); });
  ops.add({"Sum", 1, {1, any_number}},
          [](const NodeCall& node) { return fold(node.tensors(), add); });
  ops.add({"Mean", 1, {1, any_number}},
          [](const NodeCall& node) { return fold(node.tensors(), add) / node.input_count(); });
  ops.add({"Clip", 1, {1, 1}, "min max"}, clipped);
  ops.add({"Clip", 11, {1, 3}}, clipped);
  ops.add({"IsInf", 10, {1, 1}, "detect_negative detect_positive"}, infinities);
  ops.add({"BitShift", 11, {2, 2}, "direction"}, [](const NodeCall& node) {
    const bool goes_left = choice(node, "direction", {"LEFT", "RIGHT"}) == 0;
    return (goes_left ? bitwise_left_shift : bitwise_right_shift)(node.tensor(0), node.tensor(1));
  });
  // `saturate` concerns the types of 8 bits alone.
  ops.add({"Cast", 6, {1, 1}, "to saturate", {}, unknown_type}, [](const NodeCall& node) {
    return astype(node.tensor(0), dtype_for(node.integer("to")));
  });
  ops.add({"CastLike", 15, {2, 2}, "saturate"},
          [](const NodeCall& node) { return astype(node.tensor(0), node.tensor(1).dtype()); });
}

using Value = const Tensor&;

void list_activations(OpList& ops) {
  // Narrow types are rounded once, at the end.
  const auto activation = [&ops](std::string_view op, int since, std::string_view attributes,
                                 Tensor (*function)(const NodeCall&, Value)) {
    ops.add({op, since, {1, 1}, attributes}, [function](const NodeCall& node) {
      return like_input(node, function(node, widened(node.tensor(0))));
    });
  };
  activation("Celu", 12, "alpha", [](const NodeCall& node, Value x) {
    const double alpha = node.real("alpha", 1);
    return where(x > 0, x, expm1(clip(x, {.max = 0}) / alpha) * alpha);
  });
  activation("Elu", 1, "alpha",
             [](const NodeCall& node, Value x) { return elu(x, node.real("alpha", 1)); });
  activation("Gelu", 20, "approximate", [](const NodeCall& node, Value x) {
    return choice(node, "approximate", {"none", "tanh"}) == 0 ? gelu(x) : tanh_gelu(x);
  });
  activation("HardSigmoid", 1, "alpha beta", [](const NodeCall& node, Value x) {
    return hard_sigmoid(x, node.real("alpha", 0.2), node.real("beta", 0.5));
  });
  activation("HardSwish", 14, "",
             [](const NodeCall&, Value x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); });
  activation("LeakyRelu", 1, "alpha",
             [](const NodeCall& node, Value x) { return leaky_relu(x, node.real("alpha", 0.01)); });
  activation("Mish", 18, "", [](const NodeCall&, Value x) { return x * tanh(softplus(x)); });
  activation("Selu", 6, "alpha gamma", [](const NodeCall& node, Value x) {
    return elu(x, node.real("alpha", 1.6732632F)) * node.real("gamma", 1.050701F);
  });
  activation("Shrink", 9, "bias lambd", [](const NodeCall& node, Value x) {
    const double bias = node.real("bias", 0);
    const double bound = node.real("lambd", 0.5);
    return where(x < -bound, x + bias, where(x > bound, x - bias, 0));
  });
  activation("Softplus", 1, "", [](const NodeCall&, Value x) { return softplus(x); });
  activation("Softsign", 1, "", [](const NodeCall&, Value x) { return softsign(x); });
  activation("ThresholdedRelu", 10, "alpha", [](const NodeCall& node, Value x) {
    return thresholded_relu(x, node.real("alpha", 1));
  });
  ops.add({"PRelu", 7, {2, 2}},
          [](const NodeCall& node) { return leaky_relu(node.tensor(0), node.tensor(1)); });
}

const OpFamily arithmetic{"onnx", list_arithmetic};
const OpFamily activations{"onnx", list_activations};

}  // namespace
}  // namespace tegula::import::onnx
