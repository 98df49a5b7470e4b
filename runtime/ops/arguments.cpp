#include "ops/arguments.hpp"

#include <charconv>

#include "base/fail.hpp"
#include "graph/call.hpp"

namespace tegula {
namespace {

std::optional<Scalar> plain_number(const Dynamic& value) {
  if (const auto* truth = value.as<bool>()) return *truth;
  if (const auto* whole = value.as<Index>()) return *whole;
  if (const auto* real = value.as<double>()) return *real;
  if (const auto* text = value.as<std::string>()) {
    // How a recorded call writes a number that only uint64 holds.
    const std::string_view digits = *text;
    std::uint64_t large = 0;
    if (std::from_chars(digits.begin(), digits.end(), large).ptr == digits.end() &&
        large > INT64_MAX) {
      return large;
    }
  }
  return std::nullopt;
}

std::optional<Scalar> number_in(const Dynamic& value) {
  const auto* tensor = value.as<Tensor>();
  return tensor != nullptr && tensor->size() == 1 ? tensor->item() : plain_number(value);
}

void flatten(const Dynamic& value, const Shape& shape, std::size_t depth, ArgumentName name,
             std::vector<Scalar>& numbers) {
  const auto* list = value.as<Sequence>();
  if ((list == nullptr) != (depth == shape.size()) ||
      (list != nullptr && std::ssize(list->items) != shape[depth])) {
    refuse("{}: the lists in '{}' are ragged: the first items make the shape {}", name.function,
           name.parameter, to_string(shape));
  }
  if (list != nullptr) {
    for (const Dynamic& item : list->items) flatten(item, shape, depth + 1, name, numbers);
    return;
  }
  refuse_tracked(value, name);
  const std::optional<Scalar> number = number_in(value);
  if (!number) refuse_argument(value, name, "a tensor, or made of numbers");
  numbers.push_back(*number);
}

template <class Element>
Tensor tensor_of(const std::vector<Scalar>& numbers, const Shape& shape) {
  std::vector<Element> elements;
  elements.reserve(numbers.size());
  for (const Scalar& number : numbers) elements.push_back(number.as<Element>());
  return from_vector(elements, shape);
}

}  // namespace

std::string describe(const Dynamic& value) {
  if (const auto* truth = value.as<bool>()) return *truth ? "True" : "False";
  if (const auto* whole = value.as<Index>()) return fmt::format("the number {}", *whole);
  if (const auto* real = value.as<double>()) return fmt::format("the number {:#}", *real);
  if (const auto* text = value.as<std::string>()) return fmt::format("the string \"{}\"", *text);
  if (const auto* list = value.as<Sequence>()) return list->is_tuple ? "a tuple" : "a list";
  if (const auto* tensor = value.as<Tensor>()) {
    return fmt::format("a {} tensor of shape {}", name_of(tensor->dtype()),
                       to_string(tensor->shape()));
  }
  if (value.as<SliceLiteral>() != nullptr) return "a slice";
  return value.as<Ellipsis>() != nullptr ? "..." : "None";
}

void refuse_argument(const Dynamic& value, ArgumentName name, std::string_view wanted) {
  refuse("{}: '{}' must be {}, not {}", name.function, name.parameter, wanted, describe(value));
}

void refuse_tracked(const Dynamic& value, ArgumentName name) {
  if (!is_tracked(value)) return;
  refuse(
      "{}: '{}' would read a tracked tensor as a plain number and lose its gradient; use stack or "
      "broadcast_to, or else stop_gradient",
      name.function, name.parameter);
}

Dynamic convert(Dynamic value, ArgumentName /*name*/, As<Dynamic> /*type*/) { return value; }

bool convert(const Dynamic& value, ArgumentName name, As<bool> /*type*/) {
  const std::optional<Scalar> number = number_in(value);
  if (!number || number->dtype() == DType::float64) refuse_argument(value, name, "True or False");
  return number->as<bool>();
}

Index convert(const Dynamic& value, ArgumentName name, As<Index> /*type*/) {
  const std::optional<Scalar> number = number_in(value);
  if (!number || number->dtype() != DType::int64) refuse_argument(value, name, "a whole number");
  return number->as<Index>();
}

double convert(const Dynamic& value, ArgumentName name, As<double> /*type*/) {
  return convert(value, name, As<Scalar>{}).as<double>();
}

Scalar convert(const Dynamic& value, ArgumentName name, As<Scalar> /*type*/) {
  const std::optional<Scalar> number = number_in(value);
  if (!number) refuse_argument(value, name, "a number");
  return *number;
}

std::string convert(Dynamic value, ArgumentName name, As<std::string> /*type*/) {
  if (value.as<std::string>() == nullptr) refuse_argument(value, name, "a string");
  return std::move(*value.as<std::string>());
}

DType convert(const Dynamic& value, ArgumentName name, As<DType> /*type*/) {
  const auto* text = value.as<std::string>();
  if (text == nullptr) refuse_argument(value, name, "a type's name, such as \"float32\"");
  try {
    return dtype_named(*text);
  } catch (const Error& error) {
    refuse("{}: {}", name.function, error.what());
  }
}

Tensor convert(Dynamic value, ArgumentName name, As<Tensor> /*type*/) {
  if (auto* tensor = value.as<Tensor>()) return std::move(*tensor);
  Shape shape;
  for (const Sequence* list = value.as<Sequence>(); list != nullptr;
       list = list->items.empty() ? nullptr : list->items.front().as<Sequence>()) {
    shape.push_back(std::ssize(list->items));
  }
  std::vector<Scalar> numbers;
  flatten(value, shape, 0, name, numbers);
  DType dtype = numbers.empty() ? DType::float64 : DType::boolean;
  for (const Scalar& number : numbers) dtype = promote(dtype, number.dtype());
  if (dtype == DType::boolean) return tensor_of<bool>(numbers, shape);
  if (dtype == DType::int64) return tensor_of<Index>(numbers, shape);
  return tensor_of<double>(numbers, shape);
}

Operand convert(Dynamic value, ArgumentName name, As<Operand> /*type*/) {
  if (const std::optional<Scalar> number = plain_number(value)) return *number;
  return convert(std::move(value), name, As<Tensor>{});
}

}  // namespace tegula
