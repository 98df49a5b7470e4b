#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <vector>

#include <tegula/error.hpp>

namespace tegula {

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

/// Refuses what the user gave. Start with the op or the file: "matmul: shapes … do not fit".
template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw_error(ErrorKind::bad_input, format, fmt::make_format_args(arguments...));
}

/// Reports that sound work could not be done.
template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw_error(ErrorKind::failed, format, fmt::make_format_args(arguments...));
}

/// Guards one of Tegula's own invariants.
inline void ensure(bool holds, std::string_view invariant) {
  if (!holds) fail("internal error: it does not hold that {}", invariant);
}

/// "; did you mean 'uniform'?" if one of `known` is close to `typed`, and otherwise "".
std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known);

/// The text for an `errno` value, in lower case: "no such file or directory".
std::string describe_errno(int code);

}  // namespace tegula
