#include <functional>

#include <tegula/elementwise.hpp>
#include <tegula/optimizer.hpp>

#include "nn/option_checks.hpp"

// Each rule works out what depends on the step once, on float64 scalars. What is left for a weight
// fuses into one pass for each tensor that changes.

namespace tegula::nn {
namespace {

/// A scalar in the type of `x`, which it would otherwise widen.
Tensor like(const Tensor& x, const Tensor& scalar) { return astype(scalar, x.dtype()); }

// A moment whose gradient stays zero would decay into the denormal numbers and stick there, where a
// CPU is many times slower. These two keep it, and its products with a rate, clear of them.

Tensor flushed(const Tensor& moment) {
  const double negligible = moment.dtype() == DType::float32 ? 0x1p-100 : 0x1p-990;
  return where(abs(moment) < negligible, 0, moment);
}

Tensor floored(const Tensor& squares) {
  return maximum(squares, squares.dtype() == DType::float32 ? 0x1p-120 : 0x1p-1010);
}

Tensor running_mean(const Tensor& mean, const Tensor& gradient, double decay) {
  return flushed(mean * decay + gradient * (1 - decay));
}

Tensor running_square(const Tensor& mean, const Tensor& gradient, double decay) {
  return floored(mean * decay + square(gradient) * (1 - decay));
}

Tensor penalised(const Tensor& gradient, const Tensor& weight, double weight_decay) {
  return weight_decay == 0 ? gradient : gradient + weight * weight_decay;
}

Tensor descended(const Tensor& weight, const Tensor& direction, const Tensor& rate) {
  return weight - direction * like(weight, rate);
}

/// What sets the members of Adam's family apart.
struct AdamKind {
  bool corrects_bias = true;
  bool rectifies = false;
  bool decouples_decay = false;
  std::optional<double> weight_limit{};
};

/// A step of that family is `rate * mean / (sqrt(squares) + eps)`, where `adapts` holds or has no
/// value, and otherwise `rate * mean`.
struct AdamScalars {
  Tensor rate;
  Operand eps;
  Tensor adapts{};
};

AdamScalars adam_scalars(const AdamOptions& options, const AdamKind& kind, const Tensor& step,
                         const Tensor& rate) {
  if (!kind.corrects_bias) return {rate, options.eps};
  const Tensor count = step + 1;
  const Tensor plain_rate = rate / (1 - pow(options.beta1, count));
  const Tensor remembered = pow(options.beta2, count);
  const Tensor root = sqrt(1 - remembered);
  if (!kind.rectifies) return {plain_rate * root, root * options.eps};

  // The length of the simple moving average that the running one resembles, and its limit.
  const double limit = 2 / (1 - options.beta2) - 1;
  const Tensor length = limit - 2 * count * remembered / (1 - remembered);
  const Tensor trust =
      sqrt((length - 4) * (length - 2) * limit / length / ((limit - 4) * (limit - 2)));
  const Tensor adapts = length > 5;
  return {where(adapts, plain_rate * root * trust, plain_rate), options.eps, adapts};
}

/// Changes the first two tensors of the state.
WeightUpdate adam_update(const AdamOptions& options, const AdamKind& kind, const Tensor& step,
                         const Tensor& rate) {
  const AdamScalars scalars = adam_scalars(options, kind, step, rate);
  const bool shrinks = kind.decouples_decay && options.weight_decay != 0;
  const Tensor kept = shrinks ? 1 - rate * options.weight_decay : Tensor();
  return [=](WeightAndState now, Tensor gradient) {
    Tensor& weight = now.weight;
    if (!shrinks) gradient = penalised(gradient, weight, options.weight_decay);
    now.state[0] = running_mean(now.state[0], gradient, options.beta1);
    now.state[1] = running_square(now.state[1], gradient, options.beta2);
    const Operand& eps = scalars.eps;
    Tensor scale = sqrt(now.state[1]) + (eps.is_number() ? eps : like(weight, eps.tensor()));
    if (scalars.adapts.has_value()) scale = where(scalars.adapts, scale, 1);
    if (shrinks) weight *= like(weight, kept);
    weight = descended(weight, now.state[0] / scale, scalars.rate);
    if (kind.weight_limit) weight = clip(weight, {-*kind.weight_limit, *kind.weight_limit});
    return now;
  };
}

template <class Options>
AdamOptions checked_adam(std::string_view name, const Options& options, const AdamKind& kind) {
  OptionChecks(name)
      .below_one("beta1", options.beta1)
      .below_one("beta2", options.beta2)
      .not_negative("eps", options.eps)
      .not_negative("weight_decay", options.weight_decay)
      .positive("weight_limit", kind.weight_limit.value_or(1));
  return {options.lr, options.beta1, options.beta2, options.eps, options.weight_decay};
}

template <class Options>
Optimizer adam_of_kind(const std::string& name, const Options& options, const AdamKind& kind) {
  return {name,
          options.lr,
          {"exp_avg", "exp_avg_sq"},
          std::bind_front(adam_update, checked_adam(name, options, kind), kind)};
}

WeightUpdate sgd_update(const SgdOptions& options, const Tensor& step, const Tensor& rate) {
  // The first gradient is never dampened.
  const Tensor share =
      options.dampening == 0 ? Tensor() : where(step == 0, 1.0, 1 - options.dampening);
  return [=](WeightAndState now, const Tensor& gradient) {
    Tensor direction = penalised(gradient, now.weight, options.weight_decay);
    if (options.momentum != 0) {
      Tensor& velocity = now.state[0];
      if (share.has_value()) direction *= like(direction, share);
      velocity = flushed(velocity * options.momentum + direction);
      direction = options.nesterov ? direction + velocity * options.momentum : velocity;
    }
    now.weight = descended(now.weight, direction, rate);
    return now;
  };
}

WeightUpdate adagrad_update(const AdagradOptions& options, const Tensor& step, const Tensor& rate) {
  const Tensor decayed_rate = rate / (1 + step * options.lr_decay);
  return [=](WeightAndState now, Tensor gradient) {
    gradient = penalised(gradient, now.weight, options.weight_decay);
    now.state[0] += square(gradient);
    const Tensor scale = sqrt(now.state[0] + options.initial_accumulator_value) + options.eps;
    now.weight = descended(now.weight, gradient / scale, decayed_rate);
    return now;
  };
}

WeightUpdate rmsprop_update(const RmspropOptions& options, const Tensor& /*step*/,
                            const Tensor& rate) {
  return [=](WeightAndState now, Tensor gradient) {
    gradient = penalised(gradient, now.weight, options.weight_decay);
    now.state[0] = running_square(now.state[0], gradient, options.alpha);
    Tensor variance = now.state[0];
    if (options.centered) {
      now.state[1] = running_mean(now.state[1], gradient, options.alpha);
      // Under a steady gradient, rounding can take the difference below zero.
      variance = relu(variance - square(now.state[1]));
    }
    Tensor direction = gradient / (sqrt(variance) + options.eps);
    if (options.momentum != 0) {
      direction = flushed(now.state.back() * options.momentum + direction);
      now.state.back() = direction;
    }
    now.weight = descended(now.weight, direction, rate);
    return now;
  };
}

/// Lookahead. In place of the slow weight, the last tensor of the state is the fast one's lead over
/// it: that starts at zero, and holds when weights are loaded.
WeightUpdate looking_ahead(const WeightUpdate& fast, const Tensor& step, Index k, double alpha) {
  const Tensor turns_back = step % k == k - 1;
  return [=](WeightAndState now, Tensor gradient) {
    const Tensor before = now.weight;
    now = fast(std::move(now), std::move(gradient));
    const Tensor lead = now.state.back() + (now.weight - before);
    now.weight = where(turns_back, now.weight - lead * (1 - alpha), now.weight);
    now.state.back() = where(turns_back, 0, lead);
    return now;
  };
}

}  // namespace

Optimizer sgd(const SgdOptions& options) {
  OptionChecks("sgd")
      .not_negative("momentum", options.momentum)
      .share("dampening", options.dampening)
      .not_negative("weight_decay", options.weight_decay);
  if (options.nesterov && (options.momentum == 0 || options.dampening != 0)) {
    refuse("sgd: nesterov needs a momentum, and no dampening");
  }
  std::vector<std::string> state;
  if (options.momentum != 0) state.emplace_back("momentum_buffer");
  return {"sgd", options.lr, std::move(state), std::bind_front(sgd_update, options)};
}

Optimizer adagrad(const AdagradOptions& options) {
  OptionChecks("adagrad")
      .not_negative("lr_decay", options.lr_decay)
      .not_negative("initial_accumulator_value", options.initial_accumulator_value)
      .not_negative("eps", options.eps)
      .not_negative("weight_decay", options.weight_decay);
  return {"adagrad", options.lr, {"sum"}, std::bind_front(adagrad_update, options)};
}

Optimizer rmsprop(const RmspropOptions& options) {
  OptionChecks("rmsprop")
      .share("alpha", options.alpha)
      .not_negative("eps", options.eps)
      .not_negative("momentum", options.momentum)
      .not_negative("weight_decay", options.weight_decay);
  std::vector<std::string> state{"square_avg"};
  if (options.centered) state.emplace_back("grad_avg");
  if (options.momentum != 0) state.emplace_back("momentum_buffer");
  return {"rmsprop", options.lr, std::move(state), std::bind_front(rmsprop_update, options)};
}

Optimizer adam(const AdamOptions& options) { return adam_of_kind("adam", options, {}); }

Optimizer radam(const AdamOptions& options) {
  return adam_of_kind("radam", options, {.rectifies = true});
}

Optimizer adamw(const AdamwOptions& options) {
  constexpr double bullets_limit = 1.98;
  AdamKind kind{.corrects_bias = !options.bullet,
                .decouples_decay = true,
                .weight_limit = options.weight_limit};
  if (options.bullet && !kind.weight_limit) kind.weight_limit = bullets_limit;
  return adam_of_kind("adamw", options, kind);
}

Optimizer ranger(const RangerOptions& options) {
  OptionChecks("ranger").share("alpha", options.alpha).at_least(1, "k", options.k);
  const AdamKind kind{
      .rectifies = true, .decouples_decay = true, .weight_limit = options.weight_limit};
  const AdamOptions fast = checked_adam("ranger", options, kind);
  return {"ranger",
          options.lr,
          {"exp_avg", "exp_avg_sq", "lead"},
          [=](const Tensor& step, const Tensor& rate) {
            return looking_ahead(adam_update(fast, kind, step, rate), step, options.k,
                                 options.alpha);
          }};
}

}  // namespace tegula::nn
