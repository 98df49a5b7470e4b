#include "launcher/train/config.hpp"

namespace tegula::launcher::train {
namespace {

std::optional<double> limit(Settings& table, const std::string& key) {
  return table.has(key) ? std::optional(table.number(key, positive)) : std::nullopt;
}

/// The options that all optimisers have, over their defaults.
template <class Options>
Options common_options(Settings& table) {
  Options options;
  options.lr = table.number("lr", not_negative, options.lr);
  options.weight_decay = table.number("weight_decay", not_negative, options.weight_decay);
  if constexpr (requires { options.eps; }) {
    options.eps = table.number("eps", not_negative, options.eps);
  }
  if constexpr (requires { options.momentum; }) {
    options.momentum = table.number("momentum", not_negative, options.momentum);
  }
  if constexpr (requires { options.beta1; }) {
    const std::vector betas = table.numbers("betas", below_one, {options.beta1, options.beta2});
    options.beta1 = betas[0];
    options.beta2 = betas[1];
  }
  if constexpr (requires { options.weight_limit; }) {
    options.weight_limit = limit(table, "weight_limit");
  }
  return options;
}

nn::Optimizer make_sgd(Settings& table) {
  auto options = common_options<nn::SgdOptions>(table);
  options.dampening = table.number("dampening", fraction, options.dampening);
  options.nesterov = table.flag("nesterov", options.nesterov);
  return nn::sgd(options);
}

nn::Optimizer make_adagrad(Settings& table) {
  auto options = common_options<nn::AdagradOptions>(table);
  options.lr_decay = table.number("lr_decay", not_negative, options.lr_decay);
  options.initial_accumulator_value =
      table.number("initial_accumulator_value", not_negative, options.initial_accumulator_value);
  return nn::adagrad(options);
}

nn::Optimizer make_rmsprop(Settings& table) {
  auto options = common_options<nn::RmspropOptions>(table);
  options.alpha = table.number("alpha", fraction, options.alpha);
  options.centered = table.flag("centered", options.centered);
  return nn::rmsprop(options);
}

nn::Optimizer make_adam(Settings& table) {
  return nn::adam(common_options<nn::AdamOptions>(table));
}

nn::Optimizer make_radam(Settings& table) {
  return nn::radam(common_options<nn::AdamOptions>(table));
}

nn::Optimizer make_adamw(Settings& table) {
  auto options = common_options<nn::AdamwOptions>(table);
  options.bullet = table.flag("bullet", options.bullet);
  return nn::adamw(options);
}

nn::Optimizer make_ranger(Settings& table) {
  auto options = common_options<nn::RangerOptions>(table);
  options.alpha = table.number("alpha", fraction, options.alpha);
  options.k = table.count("k", options.k);
  return nn::ranger(options);
}

struct OptimizerKind {
  std::string_view name;
  Names keys;
  nn::Optimizer (*make)(Settings&);
};

const std::vector<OptimizerKind> kinds{
    {"sgd", {"momentum", "dampening", "nesterov"}, make_sgd},
    {"adagrad", {"lr_decay", "initial_accumulator_value", "eps"}, make_adagrad},
    {"rmsprop", {"alpha", "eps", "momentum", "centered"}, make_rmsprop},
    {"adam", {"betas", "eps"}, make_adam},
    {"adamw", {"betas", "eps", "bullet", "weight_limit"}, make_adamw},
    {"radam", {"betas", "eps"}, make_radam},
    {"ranger", {"betas", "eps", "alpha", "k", "weight_limit"}, make_ranger}};

}  // namespace

nn::Optimizer read_optimizer(Settings& table) {
  const Names shared{"name", "lr", "weight_decay", "clip_norm", "clip_value"};
  const OptimizerKind& kind = kind_of_table(kinds, table, "optimiser", shared);
  return table.blame([&] { return kind.make(table); });
}

nn::Clipping read_clipping(Settings& table) {
  return {limit(table, "clip_norm"), limit(table, "clip_value")};
}

}  // namespace tegula::launcher::train
