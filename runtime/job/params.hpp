#pragma once

#include <functional>
#include <map>
#include <string>

#include "job/syntax.hpp"

namespace tegula::job {

/// The text given with `--set`, by name.
using Params = std::map<std::string, std::string, std::less<>>;

/// The value that `text` gives the param `name`, as an expression at `position`. `fallback` is the
/// param's default or null; where it is a literal, it says which kind of value is wanted.
Expression param_value(const std::string& name, const std::string& text, const Expression* fallback,
                       Position position);

}  // namespace tegula::job
