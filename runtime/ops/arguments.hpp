#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tegula/axes.hpp>

#include "graph/dynamic.hpp"

// Between dynamic values and the types that C++ functions take and return.

namespace tegula {

/// For errors.
struct ArgumentName {
  std::string_view function;
  std::string_view parameter;
};

/// "a number", "a list", "a tensor of shape (2, 3)".
std::string describe(const Dynamic& value);

[[noreturn]] void refuse_argument(const Dynamic& value, ArgumentName name, std::string_view wanted);

/// For an argument whose number becomes part of the result.
void refuse_tracked(const Dynamic& value, ArgumentName name);

/// Each reads one type, or refuses. A tensor of one element serves as a number, and is waited for.
/// A number or a nested list of numbers serves as a tensor.
template <class T>
struct As {};
Dynamic convert(Dynamic value, ArgumentName name, As<Dynamic>);
bool convert(const Dynamic& value, ArgumentName name, As<bool>);
Index convert(const Dynamic& value, ArgumentName name, As<Index>);
double convert(const Dynamic& value, ArgumentName name, As<double>);
Scalar convert(const Dynamic& value, ArgumentName name, As<Scalar>);
std::string convert(Dynamic value, ArgumentName name, As<std::string>);
DType convert(const Dynamic& value, ArgumentName name, As<DType>);
Tensor convert(Dynamic value, ArgumentName name, As<Tensor>);
Operand convert(Dynamic value, ArgumentName name, As<Operand>);

/// A lone item serves as a list of one, as in `zeros(5)` and `axis=0`.
template <class T>
std::vector<T> convert(Dynamic value, ArgumentName name, As<std::vector<T>> /*type*/) {
  std::vector<T> items;
  if (auto* sequence = value.as<Sequence>()) {
    for (Dynamic& item : sequence->items) items.push_back(convert(std::move(item), name, As<T>{}));
  } else {
    items.push_back(convert(std::move(value), name, As<T>{}));
  }
  return items;
}

template <class T>
std::optional<T> convert(Dynamic value, ArgumentName name, As<std::optional<T>> /*type*/) {
  if (value.as<None>() != nullptr) return std::nullopt;
  return convert(std::move(value), name, As<T>{});
}

inline Axes convert(Dynamic value, ArgumentName name, As<Axes> /*type*/) {
  if (value.as<None>() != nullptr) return {};
  return convert(std::move(value), name, As<std::vector<Index>>{});
}

/// What a job leaves out as `None`, C++ leaves out as a tensor with no value.
inline Tensor or_absent(std::optional<Tensor> x) { return std::move(x).value_or(Tensor()); }

template <class T>
T from_dynamic(Dynamic value, ArgumentName name) {
  return convert(std::move(value), name, As<T>{});
}

inline Dynamic to_dynamic(Dynamic value) { return value; }
inline Dynamic to_dynamic(Tensor value) { return {std::move(value)}; }
inline Dynamic to_dynamic(DType dtype) { return {std::string(name_of(dtype))}; }

/// A vector becomes a tuple.
template <class T>
Dynamic to_dynamic(std::vector<T> items) {
  Sequence tuple{{}, true};
  for (T& item : items) tuple.items.push_back(to_dynamic(std::move(item)));
  return tuple;
}

}  // namespace tegula
