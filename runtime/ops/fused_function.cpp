#include "ops/fused_function.hpp"

#include <tegula/elementwise.hpp>
#include <tegula/gradients.hpp>
#include <tegula/reductions.hpp>

#include "ops/backpropagation.hpp"
#include "ops/gradient.hpp"

// Both steps take a list of tensors, the function's number, and its settings.

namespace tegula {
namespace {

constexpr Backpropagation inner{.name = "grad", .is_strict = false, .is_recorded = true};

std::vector<const FusedFunction*>& functions() {
  static std::vector<const FusedFunction*> all;
  return all;
}

std::vector<Tensor> tensors_of(const Backward& step) {
  std::vector<Tensor> tensors(step.tensor_count(0));
  for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i] = step.tensor(0, i);
  return tensors;
}

const Gradient alias_rule = unchanged_function("alias");

/// The same value as a step of its own, so that a gradient at it is a partial derivative even if
/// other arguments were computed from `x`.
Tensor alias(Tensor x) {
  if (!is_tracked(x)) return track(std::move(x));
  const Call call("alias", x);
  return call.returns(untracked(std::move(x)));
}

}  // namespace

const Gradient FusedFunction::rules[2] = {{"fused_function", {{0}}, first_order},
                                          {"fused_gradients", {{0}}, second_order}};

FusedFunction::FusedFunction(Value composed, Value value, Gradients gradients)
    : composed_(composed), value_(value), gradients_(gradients), number_(std::ssize(functions())) {
  functions().push_back(this);
}

Tensor FusedFunction::operator()(std::vector<Tensor> inputs, const Words& settings) const {
  const Call call("fused_function", inputs, number_, settings);
  return call.returns(value_(std::move(inputs), settings));
}

void FusedFunction::first_order(Backward& step) {
  const FusedFunction& function = *functions()[step.plain<Index>(1)];
  const auto settings = step.plain<Words>(2);
  std::vector<Tensor> gradients = [&] {
    std::vector<Tensor> tensors = tensors_of(step);
    tensors.push_back(step.gradient());
    const Call call("fused_gradients", tensors, function.number_, settings);
    tensors.pop_back();
    return call.returns(function.gradients_(std::move(tensors), step.gradient(), settings));
  }();
  for (std::size_t i = 0; i < gradients.size(); ++i) step.give(0, i, std::move(gradients[i]));
}

void FusedFunction::second_order(Backward& step) {
  const FusedFunction& function = *functions()[step.plain<Index>(1)];
  std::vector<Tensor> inputs = tensors_of(step);
  const std::size_t last = inputs.size() - 1;
  const Tensor gradient = alias(std::move(inputs[last]));
  inputs.pop_back();
  std::vector<Tensor> varying(step.result_count());
  for (std::size_t i = 0; i < varying.size(); ++i) varying[i] = inputs[i] = alias(inputs[i]);

  const Tensor value = function.composed_(std::move(inputs), step.plain<Words>(2));
  const std::vector<Tensor> firsts = backpropagate(inner, sum(value * gradient), varying);
  Tensor weighted = sum(firsts[0] * step.gradient(0));
  for (std::size_t i = 1; i < firsts.size(); ++i) weighted += sum(firsts[i] * step.gradient(i));
  varying.push_back(gradient);
  std::vector<Tensor> seconds = backpropagate(inner, std::move(weighted), std::move(varying));
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    step.give(0, i < firsts.size() ? i : last, std::move(seconds[i]));
  }
}

}  // namespace tegula
