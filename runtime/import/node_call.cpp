#include "import/node_call.hpp"

#include <algorithm>
#include <span>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "exec/known.hpp"
#include "import/elements.hpp"
#include "ops/arguments.hpp"

namespace tegula::import {
namespace {

[[noreturn]] void refuse_value(Key key, const Dynamic& value, std::string_view wanted) {
  refuse("{} must be {}, not {}", key.text(), wanted, describe(value));
}

/// A list's items, or else the value itself.
std::span<const Dynamic> items_of(const Dynamic& value) {
  const auto* list = value.as<Sequence>();
  return list != nullptr ? std::span(list->items) : std::span(&value, 1);
}

std::vector<double> known_reals(const Tensor& x) {
  return reals_in(x.dtype(), exec::known_bytes(x));
}

template <class Number>
std::vector<Number> numbers_in(Key key, const Dynamic& value,
                               std::vector<Number> (*known)(const Tensor&)) {
  constexpr bool takes_reals = std::is_floating_point_v<Number>;
  std::vector<Number> numbers;
  for (const Dynamic& item : items_of(value)) {
    const auto* tensor = item.as<Tensor>();
    if (const auto* whole = item.as<Index>()) {
      numbers.push_back(static_cast<Number>(*whole));
    } else if (const auto* truth = item.as<bool>()) {
      numbers.push_back(*truth ? 1 : 0);
    } else if (takes_reals && item.as<double>() != nullptr) {
      numbers.push_back(static_cast<Number>(*item.as<double>()));
    } else if (tensor != nullptr && (takes_reals || !is_floating(tensor->dtype()))) {
      const std::vector<Number> elements = known(*tensor);
      numbers.insert(numbers.end(), elements.begin(), elements.end());
    } else {
      refuse_value(key, item, takes_reals ? "made of numbers" : "made of whole numbers");
    }
  }
  return numbers;
}

template <class Item>
Item only_one(Key key, std::vector<Item> items) {
  if (items.size() != 1) refuse("{} must hold one value, not {}", key.text(), items.size());
  return std::move(items.front());
}

}  // namespace

std::string Key::text() const {
  return name_.empty() ? fmt::format("input {}", position_) : fmt::format("'{}'", name_);
}

NodeCall::NodeCall(std::string op, int version, std::vector<Dynamic> inputs, Attributes attributes,
                   std::size_t output_count)
    : op_(std::move(op)),
      version_(version),
      inputs_(std::move(inputs)),
      attributes_(std::move(attributes)),
      output_count_(output_count) {}

const Dynamic* NodeCall::find(Key key) const {
  const Dynamic* found = nullptr;
  if (key.name_.empty() && key.position_ < inputs_.size()) found = &inputs_[key.position_];
  for (const auto& attribute : attributes_) {
    if (attribute.first == key.name_) found = &attribute.second;
  }
  return found != nullptr && found->as<None>() == nullptr ? found : nullptr;
}

const Dynamic& NodeCall::at(Key key) const {
  const Dynamic* found = find(key);
  if (found == nullptr) refuse("{} is missing", key.text());
  return *found;
}

bool NodeCall::is_constant(Key key) const {
  if (!has(key)) return false;
  const std::span<const Dynamic> items = items_of(at(key));
  return std::all_of(items.begin(), items.end(), [](const Dynamic& item) {
    return item.as<Tensor>() == nullptr || exec::is_constant(*item.as<Tensor>());
  });
}

Tensor NodeCall::tensor(Key key) const {
  return from_dynamic<Tensor>(at(key), {"node", key.text()});
}

Tensor NodeCall::optional_tensor(Key key) const { return has(key) ? tensor(key) : Tensor(); }

std::vector<Tensor> NodeCall::tensors() const {
  std::vector<Tensor> all;
  all.reserve(inputs_.size());
  for (std::size_t i = 0; i < inputs_.size(); ++i) all.push_back(tensor(i));
  return all;
}

Index NodeCall::integer(Key key) const { return only_one(key, integers(key)); }

double NodeCall::real(Key key) const { return only_one(key, reals(key)); }

std::vector<Index> NodeCall::integers(Key key) const {
  return numbers_in(key, at(key), known_integers);
}

std::vector<Index> NodeCall::integers(Key key, std::vector<Index> fallback) const {
  return has(key) ? integers(key) : std::move(fallback);
}

std::vector<double> NodeCall::reals(Key key) const { return numbers_in(key, at(key), known_reals); }

std::vector<double> NodeCall::reals(Key key, std::vector<double> fallback) const {
  return has(key) ? reals(key) : std::move(fallback);
}

std::string NodeCall::text(Key key) const {
  const Dynamic& value = at(key);
  if (value.as<std::string>() == nullptr) refuse_value(key, value, "a string");
  return *value.as<std::string>();
}

std::string NodeCall::text(Key key, std::string_view fallback) const {
  return has(key) ? text(key) : std::string(fallback);
}

std::vector<std::string> NodeCall::texts(Key key, std::vector<std::string> fallback) const {
  if (!has(key)) return fallback;
  std::vector<std::string> all;
  for (const Dynamic& item : items_of(at(key))) {
    if (item.as<std::string>() == nullptr) refuse_value(key, item, "made of strings");
    all.push_back(*item.as<std::string>());
  }
  return all;
}

Index axis_in(const NodeCall& node, const Tensor& x, Index axis) {
  return static_cast<Index>(resolve_axis(node.op(), axis, x.shape().size()));
}

std::vector<Index> known_integers(const Tensor& x) {
  return integers_in(x.dtype(), exec::known_bytes(x));
}

}  // namespace tegula::import
