#pragma once

#include <string>
#include <string_view>

// ASCII alone, whatever the locale.

namespace tegula::io {

constexpr char dos_end_of_file = 0x1a;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\t'; }
constexpr bool is_blank(char c) { return is_space(c) || c == dos_end_of_file; }

inline std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace tegula::io
