#include <cmath>

#include <tegula/elementwise.hpp>
#include <tegula/losses.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"
#include "ops/map.hpp"
#include "ops/promotion.hpp"

// The losses that compare each element with a target of its own.

namespace tegula {
namespace {

/// These two limits are PyTorch's.
constexpr double least_logarithm = -100;
constexpr double least_variance = 1e-12;

Tensor log_of_yes(Tensor p) { return maximum(log(std::move(p)), least_logarithm); }
Tensor log_of_no(Tensor p) { return maximum(log1p(-std::move(p)), least_logarithm); }

Tensor probability_terms(Tensor p, Tensor t) {
  const Call call("probability_terms", p, t);
  Tensor of_no = (t - 1) * log_of_no(p);
  return call.returns(std::move(of_no) - std::move(t) * log_of_yes(std::move(p)));
}

void probability_gradient(Backward& step) {
  const Tensor p = step.tensor(0);
  if (step.wants(0)) {
    step.give(0, step.gradient() * (p - step.tensor(1)) / maximum(p * (1 - p), least_variance));
  }
  if (step.wants(1)) step.give(1, step.gradient() * (log_of_no(p) - log_of_yes(p)));
}

Tensor logit_terms(Tensor x, Tensor t) {
  const Call call("logit_terms", x, t);
  Tensor linear = relu(x) - x * std::move(t);
  return call.returns(std::move(linear) + log1p(exp(-abs(std::move(x)))));
}

void logit_gradient(Backward& step) {
  if (step.wants(0)) step.give(0, step.gradient() * (sigmoid(step.tensor(0)) - step.tensor(1)));
  if (step.wants(1)) step.give(1, -step.gradient() * step.tensor(0));
}

Tensor power_terms(Tensor error, double power) {
  const Call call("power_terms", error, power);
  return call.returns(pow(abs(std::move(error)), power));
}

void power_gradient(Backward& step) {
  const Tensor error = step.tensor(0);
  const auto power = step.plain<double>(1);
  if (power == 2) return step.give(0, step.gradient() * (error * 2));
  // Below a power of 1, the slope at zero would be infinity times zero.
  const Tensor size = where(error == 0, 1, abs(error));
  step.give(0, step.gradient() * (sign(error) * pow(size, power - 1) * power));
}

const Gradient rules[] = {
    {"probability_terms", {{0, 1}, {0}}, probability_gradient},
    {"logit_terms", {{0, 1}, {0}}, logit_gradient},
    {"power_terms", {{0}}, power_gradient},
};

/// `terms` gets both tensors in one floating type of at least 32 bits.
template <class Terms>
Tensor mean_of(std::string_view name, Tensor x, Tensor targets, Terms terms) {
  if (x.shape() != targets.shape()) {
    refuse("{}: shape {} and the targets' shape {} must be the same", name, to_string(x.shape()),
           to_string(targets.shape()));
  }
  // Whole targets take the type of the predictions, so that labels do not widen the work.
  DType dtype = floating_type(element_type(name, x));
  if (is_floating(element_type(name, targets))) dtype = promote(dtype, targets.dtype());
  x = astype(std::move(x), working_type(dtype));
  targets = astype(std::move(targets), working_type(dtype));
  return astype(mean(terms(std::move(x), std::move(targets))), dtype);
}

Tensor mean_power(std::string_view name, Tensor x, Tensor targets, double power) {
  return mean_of(name, std::move(x), std::move(targets), [power](Tensor got, Tensor wanted) {
    return power_terms(std::move(got) - std::move(wanted), power);
  });
}

void list_functions(FunctionList& list) {
  list.add("binary_cross_entropy(probabilities, targets)",
           "The mean of `-t * log(p) - (1 - t) * log(1 - p)`, with no logarithm below -100.",
           {"binary_cross_entropy(x, k % 2)", "binary_cross_entropy(x, y)"}, binary_cross_entropy);
  list.add("binary_cross_entropy_with_logits(logits, targets)",
           "`binary_cross_entropy` of `sigmoid(logits)`, with its digits at any size of logit.",
           {"binary_cross_entropy_with_logits(8 * x - 4, y)"}, binary_cross_entropy_with_logits);
  list.add("mse_loss(x, targets)", "The mean of `(x - targets) ** 2`, for equal shapes.",
           {"mse_loss(x, k)", "mse_loss(x, y)"}, mse_loss);
  list.add("power_loss(x, targets, power)",
           "The mean of `abs(x - targets) ** power`, for equal shapes.",
           {"power_loss(x, y, 1)", "power_loss(x, y, 2.6)"}, power_loss);
}

const Family family{"Losses", list_functions};

}  // namespace

Tensor binary_cross_entropy(Tensor probabilities, Tensor targets) {
  constexpr std::string_view name = "binary_cross_entropy";
  const Call call(name, probabilities, targets);
  return call.returns(
      mean_of(name, std::move(probabilities), std::move(targets), probability_terms));
}

Tensor binary_cross_entropy_with_logits(Tensor logits, Tensor targets) {
  constexpr std::string_view name = "binary_cross_entropy_with_logits";
  const Call call(name, logits, targets);
  return call.returns(mean_of(name, std::move(logits), std::move(targets), logit_terms));
}

Tensor mse_loss(Tensor x, Tensor targets) {
  const Call call("mse_loss", x, targets);
  return call.returns(mean_power("mse_loss", std::move(x), std::move(targets), 2));
}

Tensor power_loss(Tensor x, Tensor targets, double power) {
  const Call call("power_loss", x, targets, power);
  if (!(power > 0) || std::isinf(power)) {
    refuse("power_loss: the power must be positive and finite, not {}", power);
  }
  return call.returns(mean_power("power_loss", std::move(x), std::move(targets), power));
}

}  // namespace tegula
