#include "launcher/compile_arguments.hpp"

#include <charconv>

#include "base/fail.hpp"
#include "launcher/job_source.hpp"

namespace tegula::launcher {
namespace {

/// Reads "32,784", "32x784" or "(32, 784)".
Shape parse_shape(std::string_view text) {
  constexpr std::string_view between = "()[],x ";
  Shape shape;
  for (std::size_t at = text.find_first_not_of(between); at != std::string_view::npos;) {
    Index length = -1;
    const char* end = std::from_chars(text.data() + at, text.data() + text.size(), length).ptr;
    if (length < 0) refuse("--shape: expected lengths such as 32,784, not '{}'", text);
    shape.push_back(length);
    at = text.find_first_not_of(between, static_cast<std::size_t>(end - text.data()));
  }
  return shape;
}

}  // namespace

Usage CompileArguments::added_to(Usage usage) {
  usage.arguments.push_back(
      {"--set", "NAME=VALUE", "Give one of a job's params its value", &settings_});
  usage.arguments.push_back(
      {"--shape", "NAME=LENGTH,...",
       "A shape that suits a feed whose free dimensions take only some lengths", &shapes_});
  return usage;
}

CompileOptions CompileArguments::options() const {
  CompileOptions options;
  const job::Params params = parse_settings(settings_);
  options.params.insert(params.begin(), params.end());
  for (const auto& [name, text] : named_values("--shape", "LENGTH,...", shapes_)) {
    options.example_shapes[name] = parse_shape(text);
  }
  return options;
}

std::map<std::string, std::string> named_values(std::string_view flag, std::string_view value_name,
                                                const std::vector<std::string>& words) {
  std::map<std::string, std::string> values;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos) {
      refuse("{}: expected NAME={}, not '{}'", flag, value_name, word);
    }
    if (!values.emplace(word.substr(0, equals), word.substr(equals + 1)).second) {
      refuse("{}: '{}' is given twice", flag, word.substr(0, equals));
    }
  }
  return values;
}

}  // namespace tegula::launcher
