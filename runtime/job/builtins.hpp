#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ops/function_table.hpp"

// The names that the language has besides the function table.

namespace tegula::job {

struct NamedConstant {
  std::string_view name;
  Dynamic value;
};

/// They are variables that start with a value, so a job may assign to `e`.
std::span<const NamedConstant> named_constants();

const std::vector<Function>& all_builtins();
/// Null if there is none.
const Function* find_builtin(std::string_view name);

/// For a name that is both a builtin and in the table, such as `max`: whether these positional
/// arguments ask for the table's.
bool is_call_on_tensor(const std::vector<Dynamic>& arguments);

}  // namespace tegula::job
