// Runs the C++ examples of the page that its argument names.

#include <map>
#include <vector>

#include "tests/docs/entries.hpp"

namespace {

std::map<std::string, std::vector<int (*)()>>& examples() {
  static std::map<std::string, std::vector<int (*)()>> by_page;
  return by_page;
}

}  // namespace

docs::Entry::Entry(const std::string& page, int (*example)()) {
  examples()[page].push_back(example);
}

int main(int argc, char** argv) {
  for (const auto example : examples().at(argc > 1 ? argv[1] : "")) {
    if (const int status = example(); status != 0) return status;
  }
}
