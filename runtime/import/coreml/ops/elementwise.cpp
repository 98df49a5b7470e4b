#include <tegula/elementwise.hpp>

#include "import/compositions/activations.hpp"
#include "import/compositions/axes.hpp"
#include "import/coreml/ops/settings.hpp"

namespace tegula::import::coreml {
namespace {

// The parameters of a formula.
using X = const Tensor&;
using N = const NodeCall&;
using Formula = Tensor (*)(X x, N node);

/// An op on `x` whose result has the type of `x`.
void add_formula(OpList& ops, std::string_view name, std::string_view attributes, Formula formula) {
  ops.add({name, 15, one_operand, attributes}, [formula](const NodeCall& node) {
    const Tensor x = node.tensor(0);
    return astype(formula(x, node), x.dtype());
  });
}

double alpha(const NodeCall& node) { return node.real("alpha"); }
double beta(const NodeCall& node) { return node.real("beta"); }

Tensor per_channel(const NodeCall& node, const char* key, const Tensor& x) {
  return along_axis(node.tensor(key), 1, x.ndim());
}

Tensor shifted(const Tensor& x, const NodeCall& node, double fallback) {
  return x + node.real("epsilon", fallback);
}

Tensor gelu_op(const Tensor& x, const NodeCall& node) {
  constexpr Choices<Tensor (*)(const Tensor&), 3> modes{
      {{"EXACT", [](const Tensor& v) { return gelu(v); }},
       {"TANH_APPROXIMATION", tanh_gelu},
       {"SIGMOID_APPROXIMATION", [](const Tensor& v) { return v * sigmoid(v * 1.702); }}}};
  return chosen(node, "mode", modes)(x);
}

void list_calls(OpList& ops) {
  for (const std::string_view name :
       {"abs", "acos", "asin",  "atan",        "atanh", "ceil",  "cos",     "cosh",
        "erf", "exp",  "floor", "logical_not", "relu",  "round", "sigmoid", "sign",
        "sin", "sinh", "sqrt",  "square",      "tan",   "tanh"}) {
    ops.add_call({name, 15, one_operand}, name);
  }
  for (const std::string_view name :
       {"add", "equal", "greater", "greater_equal", "less", "less_equal", "logical_and",
        "logical_or", "logical_xor", "maximum", "minimum", "not_equal", "pow"}) {
    ops.add_call({name, 15, two_operands}, name);
  }
  ops.add_call({"identity", 15, one_operand}, "clone");
  ops.add_call({"floor_div", 15, two_operands}, "floor_divide");
  ops.add_call({"mod", 15, two_operands}, "remainder");
  ops.add_call({"mul", 15, two_operands}, "multiply");
  ops.add_call({"sub", 15, two_operands}, "subtract");
  ops.add_call({"select", 15, {3, 3}}, "where");
}

void list_activations(OpList& ops) {
  add_formula(ops, "clamped_relu", "alpha beta",
              [](X x, N node) { return minimum(leaky_relu(x, alpha(node)), beta(node)); });
  add_formula(ops, "elu", "alpha", [](X x, N node) { return elu(x, alpha(node)); });
  add_formula(ops, "gelu", "mode", gelu_op);
  add_formula(ops, "leaky_relu", "alpha", [](X x, N node) { return leaky_relu(x, alpha(node)); });
  add_formula(ops, "linear_activation", "alpha beta",
              [](X x, N node) { return x * alpha(node) + beta(node); });
  add_formula(ops, "prelu", "alpha",
              [](X x, N node) { return leaky_relu(x, per_channel(node, "alpha", x)); });
  add_formula(ops, "relu6", "", [](X x, N) { return clip(x, {0, 6}); });
  add_formula(ops, "scaled_tanh", "alpha beta",
              [](X x, N node) { return tanh(x * beta(node)) * alpha(node); });
  add_formula(ops, "sigmoid_hard", "alpha beta",
              [](X x, N node) { return hard_sigmoid(x, alpha(node), beta(node)); });
  add_formula(ops, "silu", "", [](X x, N) { return silu(x); });
  add_formula(ops, "softplus", "", [](X x, N) { return softplus(x); });
  add_formula(ops, "softplus_parametric", "alpha beta", [](X x, N node) {
    return softplus(x * per_channel(node, "beta", x)) * per_channel(node, "alpha", x);
  });
  add_formula(ops, "softsign", "", [](X x, N) { return softsign(x); });
  // Unlike ONNX's, it keeps `alpha` itself.
  add_formula(ops, "thresholded_relu", "alpha",
              [](X x, N node) { return where(x < alpha(node), 0, x); });
}

void list_ops(OpList& ops) {
  list_calls(ops);
  list_activations(ops);
  add_formula(ops, "clip", "alpha beta", [](X x, N node) {
    return clip(x, {alpha(node), beta(node)});
  });
  add_formula(ops, "exp2", "", [](X x, N) { return pow(2, x); });
  add_formula(ops, "inverse", "epsilon",
              [](X x, N node) { return reciprocal(shifted(x, node, 1e-4)); });
  add_formula(ops, "log", "epsilon", [](X x, N node) { return log(shifted(x, node, 1e-45)); });
  add_formula(ops, "rsqrt", "epsilon",
              [](X x, N node) { return reciprocal(sqrt(shifted(x, node, 1e-12))); });
  add_formula(ops, "threshold", "alpha", [](X x, N node) { return maximum(x, alpha(node)); });
  ops.add({"cast", 15, one_operand, "dtype", "16-bit types compute in 32 bits"},
          [](N node) { return astype(node.tensor(0), dtype_setting(node, "dtype")); });
  ops.add({"real_div", 15, two_operands}, [](N node) {
    const Tensor x = node.tensor(0);
    return astype(x / node.tensor(1), x.dtype());
  });
}

const OpFamily family{"coreml", list_ops};

}  // namespace
}  // namespace tegula::import::coreml
