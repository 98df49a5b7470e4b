#include "ops/gradient.hpp"

#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "ops/map.hpp"

namespace tegula {
namespace {

/// Undoes the broadcasting of `shape`.
Tensor summed_to(std::string_view name, Tensor gradient, const Shape& shape) {
  if (gradient.shape() == shape) return gradient;
  const Index added = gradient.ndim() - std::ssize(shape);
  bool fits = added >= 0;
  std::vector<Index> axes;
  for (Index axis = 0; fits && axis < gradient.ndim(); ++axis) {
    const Index own = axis < added ? 1 : shape[static_cast<std::size_t>(axis - added)];
    if (own == gradient.shape(axis) && axis >= added) continue;
    fits = own == 1;
    axes.push_back(axis);
  }
  if (!fits) {
    refuse("grad: the rule of {} gave a gradient of shape {} for an operand of shape {}", name,
           to_string(gradient.shape()), to_string(shape));
  }
  return reshape(sum(std::move(gradient), {.axis = axes, .keepdims = added == 0}), shape);
}

}  // namespace

Backward::Backward(std::shared_ptr<const Record> record, std::vector<Tensor> gradients,
                   std::vector<bool> wanted, bool is_recorded)
    : record_(std::move(record)),
      gradients_(std::move(gradients)),
      wanted_(std::move(wanted)),
      given_(wanted_.size()),
      is_recorded_(is_recorded) {}

Tensor Backward::gradient(std::size_t result) const {
  if (has_gradient(result)) return gradients_[result];
  return fused_constant(0, record_->results[result].dtype, record_->results[result].grid);
}

Tensor Backward::result(std::size_t result) const {
  const History& history = record_->results[result];
  ensure(history.value != nullptr, "a rule says that it needs its result");
  Tensor value = TensorAccess::wrap(history.value);
  if (is_recorded_ && is_floating(history.dtype))
    TensorAccess::history(value) = {record_, &history};
  return value;
}

Tensor Backward::tensor(std::size_t parameter, std::size_t item) const {
  const Dynamic& argument = record_->arguments[parameter];
  const auto* list = argument.as<Sequence>();
  const auto* value = (list == nullptr ? argument : list->items[item]).as<Tensor>();
  ensure(value != nullptr && value->has_value(), "a rule says which arguments it needs");
  return is_recorded_ ? *value : untracked(*value);
}

std::size_t Backward::input_of(std::size_t parameter, std::size_t item) const {
  const auto& inputs = record_->inputs;
  const auto first = std::partition_point(inputs.begin(), inputs.end(), [parameter](auto& input) {
    return input.parameter < parameter;
  });
  return static_cast<std::size_t>(first - inputs.begin()) + item;
}

std::size_t Backward::tensor_count(std::size_t parameter) const {
  return input_of(parameter + 1, 0) - input_of(parameter, 0);
}

const Grid& Backward::grid(std::size_t parameter, std::size_t item) const {
  return record_->inputs[input_of(parameter, item)].grid;
}

const Shape& Backward::shape(std::size_t parameter, std::size_t item) const {
  return grid(parameter, item).shape();
}

DType Backward::dtype(std::size_t parameter, std::size_t item) const {
  return record_->inputs[input_of(parameter, item)].dtype;
}

bool Backward::comes_from(std::size_t parameter, std::string_view name) const {
  const auto& history = record_->inputs[input_of(parameter, 0)].history;
  return history && history->record->name == name;
}

bool Backward::wants(std::size_t parameter, std::size_t item) const {
  return item < tensor_count(parameter) && wanted_[input_of(parameter, item)];
}

void Backward::give(std::size_t parameter, std::size_t item, Tensor gradient) {
  if (!wants(parameter, item)) return;
  given_[input_of(parameter, item)] =
      asarray(summed_to(record_->name, std::move(gradient), shape(parameter, item)),
              {dtype(parameter, item)});
}

Gradient constant_function(std::string_view name) {
  return {name, {}, [](Backward& /*step*/) {}};
}

Gradient unchanged_function(std::string_view name) {
  return {name, {{}}, [](Backward& step) { step.give(0, step.gradient()); }};
}

Tensor fused_constant(Scalar value, DType dtype, const Grid& grid) {
  MapBuilder map("full");
  return map.finish(map.operand(value, dtype), grid);
}

Tensor stretch(Tensor x, const Grid& grid) {
  if (x.shape() == grid.shape()) return x;
  const Call call("broadcast_to", x, grid.shape());
  MapBuilder map("broadcast_to");
  return call.returns(map.finish(map.input(std::move(x)), grid));
}

}  // namespace tegula
