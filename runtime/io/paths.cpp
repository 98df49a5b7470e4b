#include "io/paths.hpp"

#include <glob.h>

#include <algorithm>
#include <memory>

#include "base/fail.hpp"
#include "io/characters.hpp"
#include "io/file.hpp"

namespace tegula::io {
namespace {

/// Removes the digits at the front of `text`, and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

}  // namespace

std::string extension_of(std::string_view path) {
  const std::size_t dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] == '/') return "";
  return lowered(path.substr(dot));
}

bool naturally_before(std::string_view a, std::string_view b) {
  const bool before_as_text = a < b;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a.front()) && is_digit(b.front())) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
    } else {
      if (a.front() != b.front()) return a < b;
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? before_as_text : a.empty();
}

std::vector<std::string> expand_pattern(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos || version_at(pattern)) return {pattern};
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> release(&found, globfree);
  if (::glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0) {
    refuse("{}: no such file: nothing matches the pattern", pattern);
  }
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::sort(paths.begin(), paths.end(), naturally_before);
  return paths;
}

}  // namespace tegula::io
