#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include <tegula/shape.hpp>

// The small pieces of text that several commands read or write.

namespace tegula::launcher {

/// Nothing unless the whole text is a number that the type holds.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return number;
}

/// "1 core", "2 cores".
inline std::string counted(Index count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace tegula::launcher
