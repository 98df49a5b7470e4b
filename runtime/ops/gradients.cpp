#include <tegula/gradients.hpp>

#include "base/fail.hpp"
#include "ops/backpropagation.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"

namespace tegula {
namespace {

constexpr Backpropagation differentiable{.name = "grad", .is_strict = true, .is_recorded = true};

const Gradient rules[] = {constant_function("stop_gradient"), constant_function("grad_at")};

std::vector<Tensor> list_of(Tensor x) {
  std::vector<Tensor> list;
  list.push_back(std::move(x));
  return list;
}

std::vector<Tensor> plain_gradients(std::string_view name, bool is_strict, Tensor scalar,
                                    std::vector<Tensor> values) {
  const Call call("grad_at", scalar, values);
  return call.returns(
      backpropagate({name, is_strict, false}, std::move(scalar), std::move(values)));
}

/// Calls `function` on a tensor, or on a list of them, as `x` is.
template <class Function>
Dynamic on_one_or_list(std::string_view name, Dynamic x, Function function) {
  const ArgumentName argument{name, "x"};
  const auto tensor_in = [&argument](Dynamic& value) {
    if (value.as<Tensor>() == nullptr) refuse_argument(value, argument, "made by track");
    return std::move(*value.as<Tensor>());
  };
  auto* list = x.as<Sequence>();
  if (list == nullptr) return function(tensor_in(x));
  std::vector<Tensor> tensors;
  tensors.reserve(list->items.size());
  for (Dynamic& item : list->items) tensors.push_back(tensor_in(item));
  return function(std::move(tensors));
}

void list_functions(FunctionList& list) {
  list.add("track(x)", "The same value with no past, whose future is recorded for `grad`.",
           {"track(x)"}, track);
  list.add("stop_gradient(x)", "The same value, which gradients take for a constant.",
           {"stop_gradient(x)"}, stop_gradient);
  list.add("grad(scalar, x)",
           "The gradient with respect to what `track` returned, or to each of a list of those. It "
           "can be differentiated again.",
           {}, [](Tensor scalar, Dynamic x) {
             return on_one_or_list("grad", std::move(x), [&scalar](auto tensors) {
               return to_dynamic(grad(std::move(scalar), std::move(tensors)));
             });
           });
  list.add("value_and_grad(scalar, x)",
           "`scalar` and `grad(scalar, x)` with no past, so that they keep nothing else in memory.",
           {}, [](Tensor scalar, Dynamic x) {
             return on_one_or_list("value_and_grad", std::move(x), [&scalar](auto tensors) {
               auto [value, gradient] = value_and_grad(std::move(scalar), std::move(tensors));
               return Sequence{{std::move(value), to_dynamic(std::move(gradient))}, true};
             });
           });
  list.add("grad_at(scalar, values)",
           "The gradients, with no past, at a list of values that were computed from tracked ones; "
           "zeros where `scalar` does not depend on one.",
           {}, grad_at);
}

const Family family{"Gradients", list_functions};

}  // namespace

Tensor track(Tensor x) {
  const Call call("track", x);
  if (!is_floating(x.dtype())) {
    refuse("track: only floating types have gradients, not {}; convert the tensor with astype",
           name_of(x.dtype()));
  }
  x = untracked(std::move(x));
  attach(std::make_shared<Record>("track", nullptr, std::vector<Dynamic>()), {&x, 1});
  return call.returns(std::move(x));
}

Tensor stop_gradient(Tensor x) {
  const Call call("stop_gradient", x);
  return call.returns(untracked(std::move(x)));
}

Tensor grad(Tensor scalar, Tensor x) {
  const Call call("grad", scalar, x);
  return call.returns(backpropagate(differentiable, std::move(scalar), list_of(std::move(x)))[0]);
}

std::vector<Tensor> grad(Tensor scalar, std::vector<Tensor> xs) {
  const Call call("grad", scalar, xs);
  return call.returns(backpropagate(differentiable, std::move(scalar), std::move(xs)));
}

std::vector<Tensor> grad_at(Tensor scalar, std::vector<Tensor> values) {
  return plain_gradients("grad_at", false, std::move(scalar), std::move(values));
}

// It is recorded as `stop_gradient` and `grad_at`, whose results are not nested.
ValueAndGrads value_and_grad(Tensor scalar, std::vector<Tensor> xs) {
  Tensor value = stop_gradient(scalar);
  return {std::move(value),
          plain_gradients("value_and_grad", true, std::move(scalar), std::move(xs))};
}

ValueAndGrad value_and_grad(Tensor scalar, Tensor x) {
  ValueAndGrads all = value_and_grad(std::move(scalar), list_of(std::move(x)));
  return {std::move(all.value), std::move(all.gradients.front())};
}

ValueAndGrad value_and_grad(const std::function<Tensor(Tensor)>& function, Tensor x) {
  x = track(std::move(x));
  Tensor scalar = function(x);
  return value_and_grad(std::move(scalar), std::move(x));
}

ValueAndGrads value_and_grad(const std::function<Tensor(std::vector<Tensor>)>& function,
                             std::vector<Tensor> xs) {
  for (Tensor& x : xs) x = track(std::move(x));
  Tensor scalar = function(xs);
  return value_and_grad(std::move(scalar), std::move(xs));
}

}  // namespace tegula
