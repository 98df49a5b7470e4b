#include "import/pattern.hpp"

#include "base/fail.hpp"

namespace tegula::import {
namespace {

std::map<std::pair<int, std::string_view>, Pattern>& patterns() {
  static std::map<std::pair<int, std::string_view>, Pattern> all;
  return all;
}

}  // namespace

PatternEntry::PatternEntry(int order, std::string_view name, Pattern pattern) {
  ensure(patterns().emplace(std::pair(order, name), pattern).second, "patterns' names differ");
}

void apply_patterns(Model& model) {
  for (const auto& entry : patterns()) {
    entry.second(model);
    sort_and_check(model);
    drop_unused(model);
  }
}

}  // namespace tegula::import
