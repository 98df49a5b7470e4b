#include <array>
#include <limits>
#include <numbers>

#include <tegula/elementwise.hpp>

#include "ops/formulas.hpp"
#include "ops/gradient.hpp"
#include "ops/map.hpp"

// At a kink, or outside a domain, these give what PyTorch gives.

namespace tegula {
namespace {

using Value = const Tensor&;

/// `Formula` takes the result's gradient, and the argument.
template <class Formula>
Gradient from_argument(std::string_view name, Formula /*formula*/) {
  return {name, {{0}}, [](Backward& step) {
            step.give(0, Formula{}(step.gradient(), step.tensor(0)));
          }};
}

/// `Formula` takes the result's gradient, and the result, which later steps mostly keep anyway.
template <class Formula>
Gradient from_result(std::string_view name, Formula /*formula*/) {
  return {name, {{the_result}}, [](Backward& step) {
            step.give(0, Formula{}(step.gradient(), step.result()));
          }};
}

/// A function that is constant between its jumps.
Gradient stepwise(std::string_view name, std::size_t parameters = 1) {
  return {name, std::vector<Needs>(parameters), [](Backward& /*step*/) {}};
}

/// An argument, tensor or number, in the result's type.
Tensor operand(const Backward& step, std::size_t parameter) {
  const DType dtype = step.gradient().dtype();
  return step.tensor_count(parameter) == 0 ? fused_constant(step.plain<Scalar>(parameter), dtype)
                                           : astype(step.tensor(parameter), dtype);
}

Tensor normal_density(Value x) {
  return exp(square(x) * -0.5) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

Tensor gelu_slope(Value x) {
  const Call call("gelu_slope", x);
  MapBuilder map("gelu");
  return call.returns(map.finish(formulas::gelu_slope(map.input(x).widened()).to(x.dtype())));
}

/// `1 - x²`, with its digits near ±1.
Tensor one_less_square(Value x) { return (1 - x) * (1 + x); }

void add_gradient(Backward& step) {
  step.give(0, step.gradient());
  step.give(1, step.gradient());
}

void subtract_gradient(Backward& step) {
  step.give(0, step.gradient());
  if (step.wants(1)) step.give(1, -step.gradient());
}

void multiply_gradient(Backward& step) {
  if (step.wants(0)) step.give(0, step.gradient() * operand(step, 1));
  if (step.wants(1)) step.give(1, step.gradient() * operand(step, 0));
}

void divide_gradient(Backward& step) {
  const Tensor share = step.gradient() / operand(step, 1);
  step.give(0, share);
  if (step.wants(1)) step.give(1, -(share * step.result()));
}

void remainder_gradient(Backward& step) {
  step.give(0, step.gradient());
  if (!step.wants(1)) return;
  const Tensor dividend = operand(step, 0);
  const Tensor quotient = floor_divide(dividend, operand(step, 1));
  step.give(1, -(step.gradient() * quotient));
}

void pow_gradient(Backward& step) {
  const Tensor base = operand(step, 0);
  if (step.tensor_count(1) == 0) {
    const auto power = step.plain<double>(1);
    if (power == 0) return;
    const Tensor lower = power == 2 ? base : pow(base, power - 1);
    return step.give(0, step.gradient() * (lower * power));
  }
  const Tensor power = operand(step, 1);
  if (step.wants(0)) {
    const Tensor slope = power * pow(where((power == 0) & (base == 0), 1, base), power - 1);
    step.give(0, step.gradient() * slope);
  }
  if (step.wants(1)) {
    const Tensor slope = log(where((base == 0) & (power >= 0), 1, base)) * step.result();
    step.give(1, step.gradient() * slope);
  }
}

/// Equal arguments share the gradient.
template <Tensor (*Loses)(Operand, Operand)>
void extreme_gradient(Backward& step) {
  const std::array sides{operand(step, 0), operand(step, 1)};
  const Tensor half = step.gradient() * 0.5;
  const Tensor share = where(sides[0] == sides[1], half, step.gradient());
  for (std::size_t i = 0; i < 2; ++i) {
    if (step.wants(i)) step.give(i, where(Loses(sides[i], sides[1 - i]), 0, share));
  }
}

void atan2_gradient(Backward& step) {
  const Tensor y = operand(step, 0);
  const Tensor x = operand(step, 1);
  const Tensor length = hypot(y, x);
  const Tensor share = step.gradient() / length;
  if (step.wants(0)) step.give(0, x / length * share);
  if (step.wants(1)) step.give(1, -(y / length * share));
}

void hypot_gradient(Backward& step) {
  for (std::size_t i = 0; i < 2; ++i) {
    if (step.wants(i)) step.give(i, step.gradient() * (operand(step, i) / step.result()));
  }
}

void logaddexp_gradient(Backward& step) {
  const Tensor a = operand(step, 0);
  const Tensor b = operand(step, 1);
  const Tensor are_masked = isinf(a);
  const Tensor gap = a - b;
  // Equal infinities are no distance apart.
  const Tensor lead = where(are_masked & (a == b), 0, gap);
  if (step.wants(0)) step.give(0, step.gradient() * sigmoid(lead));
  if (step.wants(1)) step.give(1, step.gradient() * sigmoid(-lead));
}

void copysign_gradient(Backward& step) {
  if (!step.wants(0)) return;
  const Tensor before = sign(operand(step, 0));
  step.give(0, step.gradient() * (before * sign(step.result())));
}

void where_gradient(Backward& step) {
  if (!step.wants(1) && !step.wants(2)) return;
  const Operand holds = step.tensor_count(0) == 0 ? Operand(step.plain<Scalar>(0)) : step.tensor(0);
  if (step.wants(1)) step.give(1, where(holds, step.gradient(), 0));
  if (step.wants(2)) step.give(2, where(holds, 0, step.gradient()));
}

/// On a bound, the gradient goes to `x`.
void clip_gradient(Backward& step) {
  const auto bound = [&step](std::size_t parameter, double fallback) {
    const bool is_given =
        step.tensor_count(parameter) > 0 || step.plain<std::optional<Scalar>>(parameter);
    return is_given ? operand(step, parameter) : fused_constant(fallback, step.gradient().dtype());
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const Tensor x = operand(step, 0);
  const Tensor low = bound(1, -infinity);
  const Tensor high = bound(2, infinity);
  if (step.wants(0)) step.give(0, where((x >= low) & (x <= high), step.gradient(), 0));
  if (step.wants(1)) step.give(1, where((x < low) & (low < high), step.gradient(), 0));
  if (step.wants(2)) step.give(2, where((x > high) | (high < low), step.gradient(), 0));
}

const Gradient rules[] = {
    unchanged_function("astype"),
    unchanged_function("nextafter"),
    {"negative", {{}}, [](Backward& step) { step.give(0, -step.gradient()); }},
    stepwise("floor"),
    stepwise("ceil"),
    stepwise("trunc"),
    stepwise("round"),
    stepwise("sign"),
    stepwise("floor_divide", 2),

    from_argument("abs", [](Value g, Value x) { return g * sign(x); }),
    from_argument("square", [](Value g, Value x) { return g * (x * 2); }),
    from_argument("log", [](Value g, Value x) { return g / x; }),
    from_argument("log1p", [](Value g, Value x) { return g / (x + 1); }),
    from_argument("log2", [](Value g, Value x) { return g / (x * std::numbers::ln2); }),
    from_argument("log10", [](Value g, Value x) { return g / (x * std::numbers::ln10); }),
    from_argument("expm1", [](Value g, Value x) { return g * exp(x); }),
    from_argument("sin", [](Value g, Value x) { return g * cos(x); }),
    from_argument("cos", [](Value g, Value x) { return g * -sin(x); }),
    from_argument("sinh", [](Value g, Value x) { return g * cosh(x); }),
    from_argument("cosh", [](Value g, Value x) { return g * sinh(x); }),
    from_argument("asin", [](Value g, Value x) { return g / sqrt(one_less_square(x)); }),
    from_argument("acos", [](Value g, Value x) { return g / -sqrt(one_less_square(x)); }),
    from_argument("atan", [](Value g, Value x) { return g / (square(x) + 1); }),
    from_argument("asinh", [](Value g, Value x) { return g / hypot(x, 1); }),
    from_argument("acosh", [](Value g, Value x) { return g / sqrt(x - 1) / sqrt(x + 1); }),
    from_argument("atanh", [](Value g, Value x) { return g / one_less_square(x); }),
    from_argument(
        "erf",
        [](Value g, Value x) { return g * (exp(-square(x)) * (2 * std::numbers::inv_sqrtpi)); }),
    from_argument("gelu", [](Value g, Value x) { return g * gelu_slope(x); }),
    from_argument("gelu_slope",
                  [](Value g, Value x) { return g * normal_density(x) * (2 - square(x)); }),

    from_result("exp", [](Value g, Value y) { return g * y; }),
    from_result("sqrt", [](Value g, Value y) { return g / (y * 2); }),
    from_result("reciprocal", [](Value g, Value y) { return -(g * y * y); }),
    from_result("tan", [](Value g, Value y) { return g * (square(y) + 1); }),
    from_result("tanh", [](Value g, Value y) { return g * one_less_square(y); }),
    from_result("sigmoid", [](Value g, Value y) { return g * (y * (1 - y)); }),
    from_result("relu", [](Value g, Value y) { return where(y <= 0, 0, g); }),

    {"add", {{}, {}}, add_gradient},
    {"subtract", {{}, {}}, subtract_gradient},
    {"multiply", {{1}, {0}}, multiply_gradient},
    {"divide", {{1}, {1, the_result}}, divide_gradient},
    {"remainder", {{}, {0, 1}}, remainder_gradient},
    {"pow", {{0, 1}, {0, 1, the_result}}, pow_gradient},
    {"maximum", {{0, 1}, {0, 1}}, extreme_gradient<less>},
    {"minimum", {{0, 1}, {0, 1}}, extreme_gradient<greater>},
    {"atan2", {{0, 1}, {0, 1}}, atan2_gradient},
    {"hypot", {{0, the_result}, {1, the_result}}, hypot_gradient},
    {"logaddexp", {{0, 1}, {0, 1}}, logaddexp_gradient},
    {"copysign", {{0, the_result}, {}}, copysign_gradient},
    {"where", {{}, {0}, {0}}, where_gradient},
    {"clip", {{0, 1, 2}, {0, 1, 2}, {0, 1, 2}}, clip_gradient},
};

}  // namespace
}  // namespace tegula
