#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/model.hpp>
#include <tegula/optimizer.hpp>

#include "nn/optimizer_state.hpp"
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

void update_parameter(const Optimizer& optimizer, const Parameter& parameter, const Tensor& rate) {
  complete_state(optimizer, parameter);
  WeightAndState now{parameter.value()};
  std::vector<Variable> entries;
  entries.reserve(optimizer.state_names().size());
  for (const std::string& name : optimizer.state_names()) {
    entries.push_back(parameter.state().at(name));
    now.state.push_back(entries.back().value());
  }
  const Variable steps = parameter.state().at(update_count_name);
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
