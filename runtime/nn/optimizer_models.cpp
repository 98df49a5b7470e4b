#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/model.hpp>
#include <tegula/optimizer.hpp>

#include "nn/model_tree.hpp"
#include "nn/option_checks.hpp"

// Optimisers and clipping on the gradients and the state that a model's parameters hold.

namespace tegula::nn {
namespace {

std::vector<Parameter> with_gradients(const Model& model) {
  std::vector<Parameter> found;
  for (const NamedParameter& named : model.parameters()) {
    if (named.parameter.trains() && named.parameter.has_gradient()) {
      found.push_back(named.parameter);
    }
  }
  return found;
}

Variable entry_of(const Parameter& parameter, const std::string& name, Tensor first) {
  const auto known = parameter.state().find(name);
  return known != parameter.state().end() ? known->second
                                          : parameter.add_state(name, std::move(first));
}

void update_parameter(const Optimizer& optimizer, const Parameter& parameter, const Tensor& rate) {
  WeightAndState now{parameter.value(), optimizer.first_state(parameter.value())};
  std::vector<Variable> entries;
  for (std::size_t i = 0; i < now.state.size(); ++i) {
    entries.push_back(entry_of(parameter, optimizer.state_names()[i], std::move(now.state[i])));
    now.state[i] = entries.back().value();
  }
  const Variable steps = entry_of(parameter, update_count_name, zeros({}, {DType::int64}));
  now = optimizer.at(steps.value(), rate)(std::move(now), parameter.gradient());
  parameter.assign(std::move(now.weight));
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i].assign(std::move(now.state[i]));
  steps.assign(steps.value() + 1);
}

}  // namespace

void Optimizer::step(const Model& model, std::optional<double> rate) const {
  OptionChecks(name_).not_negative("the rate", rate.value_or(lr_));
  const Tensor shared_rate = full({}, rate.value_or(lr_));
  for (const Parameter& parameter : with_gradients(model)) {
    update_parameter(*this, parameter, shared_rate);
  }
}

void clip_gradients(const Model& model, const Clipping& limits) {
  const std::vector<Parameter> parameters = with_gradients(model);
  std::vector<Tensor> gradients;
  gradients.reserve(parameters.size());
  for (const Parameter& parameter : parameters) gradients.push_back(parameter.gradient());
  gradients = clip_gradients(std::move(gradients), limits);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    parameters[i].zero_gradient();
    parameters[i].add_gradient(std::move(gradients[i]));
  }
}

}  // namespace tegula::nn
