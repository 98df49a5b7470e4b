#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/gradients.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/optimizer.hpp>
#include <tegula/reductions.hpp>

#include "graph/call.hpp"
#include "nn/optimizer_state.hpp"
#include "nn/option_checks.hpp"
#include "ops/term.hpp"

namespace tegula::nn {
namespace {

/// No gradient goes through an update, so its results must not hold on to their past.
Tensor without_past(Tensor x) { return is_tracked(x) ? stop_gradient(std::move(x)) : std::move(x); }

/// Makes no call that would change nothing, since each is a line of a compiled job.
Tensor converted(Tensor x, DType dtype) {
  return x.dtype() == dtype ? std::move(x) : astype(std::move(x), dtype);
}

Tensor as_scalar(std::string_view name, std::string_view what, Tensor x) {
  if (x.size() != 1) {
    refuse("{}: the {} must have one element, not shape {}", name, what, to_string(x.shape()));
  }
  if (x.ndim() > 0) x = reshape(std::move(x), {});
  return converted(without_past(std::move(x)), DType::float64);
}

void require_floating(std::string_view name, std::string_view what, const Tensor& x) {
  if (!is_floating(x.dtype())) {
    refuse("{}: {} must be floating, not {}", name, what, name_of(x.dtype()));
  }
}

/// `x` in the type and the cuts of `weight`.
Tensor beside(std::string_view name, std::string_view what, Tensor x, const Tensor& weight) {
  if (x.shape() != weight.shape()) {
    refuse("{}: a weight of shape {} cannot take {} of shape {}", name, to_string(weight.shape()),
           what, to_string(x.shape()));
  }
  x = without_past(std::move(x));
  if (x.tile_shape() != weight.tile_shape()) x = retile(std::move(x), weight.tile_shape());
  return converted(std::move(x), weight.dtype());
}

Tensor joint_norm(const std::vector<Tensor>& gradients) {
  Tensor total;
  for (const Tensor& gradient : gradients) {
    // In float32, the squares of an exploding gradient would overflow.
    Tensor squares = sum(square(converted(gradient, DType::float64)));
    total = total.has_value() ? std::move(total) + std::move(squares) : std::move(squares);
  }
  return sqrt(std::move(total));
}

}  // namespace

Optimizer::Optimizer(std::string name, double lr, std::vector<std::string> state_names, Rule rule)
    : name_(std::move(name)),
      lr_(lr),
      state_names_(std::move(state_names)),
      rule_(std::move(rule)) {
  OptionChecks(name_).not_negative("lr", lr_);
  if (!rule_) refuse("{}: an optimiser needs a rule", name_);
  for (const std::string& entry : state_names_) {
    if (entry == update_count_name ||
        std::count(state_names_.begin(), state_names_.end(), entry) > 1) {
      refuse("{}: the name '{}' is taken in the optimiser's state", name_, entry);
    }
  }
}

std::vector<Tensor> Optimizer::first_state(const Tensor& weight) const {
  require_floating(name_, "a weight", weight);
  std::vector<Tensor> state(state_names_.size());
  for (Tensor& entry : state) {
    entry = zeros_like(without_past(weight), {working_type(weight.dtype())});
  }
  return state;
}

WeightUpdate Optimizer::at(Tensor step, Tensor rate) const {
  WeightUpdate update =
      rule_(as_scalar(name_, "step", std::move(step)), as_scalar(name_, "rate", std::move(rate)));
  return [name = name_, count = state_names_.size(), update = std::move(update)](WeightAndState now,
                                                                                 Tensor gradient) {
    require_floating(name, "a weight", now.weight);
    if (now.state.size() != count) {
      refuse("{}: a weight's state has {} tensors, not {}", name, count, now.state.size());
    }
    const DType dtype = now.weight.dtype();
    now.weight = converted(without_past(std::move(now.weight)), working_type(dtype));
    for (Tensor& entry : now.state) entry = beside(name, "a state", std::move(entry), now.weight);
    gradient = beside(name, "a gradient", std::move(gradient), now.weight);
    now = update(std::move(now), std::move(gradient));
    if (now.state.size() != count) {
      refuse("{}: the rule gave {} tensors of state, not {}", name, now.state.size(), count);
    }
    now.weight = converted(std::move(now.weight), dtype);
    for (Tensor& entry : now.state) entry = converted(std::move(entry), working_type(dtype));
    return now;
  };
}

std::vector<Tensor> clip_gradients(std::vector<Tensor> gradients, const Clipping& limits) {
  constexpr std::string_view name = "clip_gradients";
  OptionChecks(name)
      .positive("max_norm", limits.max_norm.value_or(1))
      .positive("max_value", limits.max_value.value_or(1));
  for (Tensor& gradient : gradients) {
    require_floating(name, "a gradient", gradient);
    if (const auto most = limits.max_value) gradient = clip(std::move(gradient), {-*most, *most});
  }
  if (!limits.max_norm || gradients.empty()) return gradients;
  constexpr double pytorchs_margin = 1e-6;
  const Tensor factor = minimum(*limits.max_norm / (joint_norm(gradients) + pytorchs_margin), 1);
  for (Tensor& gradient : gradients) {
    const DType dtype = gradient.dtype();
    gradient = converted(std::move(gradient) * converted(factor, working_type(dtype)), dtype);
  }
  return gradients;
}

}  // namespace tegula::nn
