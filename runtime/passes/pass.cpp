#include "passes/pass.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/fail.hpp"

namespace tegula {
namespace {

std::multimap<int, std::pair<std::string_view, Pass>>& table() {
  static std::multimap<int, std::pair<std::string_view, Pass>> passes;
  return passes;
}

bool contains(const auto& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

PassEntry::PassEntry(std::string_view name, int position, Pass pass) {
  table().emplace(position, std::pair{name, pass});
}

std::vector<Pass> choose_passes(const std::vector<std::string>& disabled) {
  std::vector<std::string_view> known{"all"};
  std::vector<Pass> chosen;
  for (const auto& [position, entry] : table()) {
    known.push_back(entry.first);
    if (!contains(disabled, entry.first) && !contains(disabled, "all")) {
      chosen.push_back(entry.second);
    }
  }
  for (const std::string& name : disabled) {
    if (!contains(known, name)) {
      refuse("disable-passes: '{}' is not one of {}", name, fmt::join(known, ", "));
    }
  }
  return chosen;
}

}  // namespace tegula
