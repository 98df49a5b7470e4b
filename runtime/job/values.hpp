#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "ops/function_table.hpp"

// What every part of the interpreter asks of a value.

namespace tegula::job {

/// The most items in a list, or bytes in a string.
constexpr Index longest_sequence = 10'000'000;

inline bool is_tensor(const Dynamic& value) { return value.as<Tensor>() != nullptr; }
/// As in Python, True and False are whole numbers.
inline bool is_whole(const Dynamic& value) {
  return value.as<Index>() != nullptr || value.as<bool>() != nullptr;
}
inline bool is_number(const Dynamic& value) {
  return is_whole(value) || value.as<double>() != nullptr;
}

/// Of a value that `is_whole`, and of one that `is_number`.
Index whole_of(const Dynamic& value);
double real_of(const Dynamic& value);

/// Waits for a tensor of one element and gives its plain number. Other values pass through.
/// `use` starts the error for a larger tensor.
Dynamic plain(Dynamic value, std::string_view use);

/// A whole number, or a tensor that holds one. `use` starts the error for anything else.
Index index_from(Dynamic value, std::string_view use);

/// Python's truth. It waits for a tensor, which must have one element.
bool truth_of(const Dynamic& value);

/// Refuses a length past `longest_sequence`.
void require_length(double length);
/// Refuses lists nested past `nesting_limit`.
Dynamic make_sequence(std::vector<Dynamic> items, bool is_tuple);

[[noreturn]] void fail_overflow();

/// For functions that the language itself relies on.
const Function& table_function(std::string_view name);

template <class... Arguments>
Dynamic call(const Function& function, Arguments... arguments) {
  std::vector<Dynamic> positional;
  positional.reserve(sizeof...(arguments));
  (positional.emplace_back(std::move(arguments)), ...);
  return function.call(std::move(positional));
}

}  // namespace tegula::job
