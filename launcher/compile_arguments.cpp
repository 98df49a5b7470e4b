#include "launcher/compile_arguments.hpp"

#include <charconv>

#include "base/fail.hpp"

namespace tegula::launcher {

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
  // As for `run`, the last value of a param holds.
  for (const std::string& setting : settings_) {
    const auto param = *named_values("--set", "VALUE", {setting}).begin();
    options.params[param.first] = param.second;
  }
  for (const auto& [name, text] : named_values("--shape", "LENGTH,...", shapes_)) {
    options.example_shapes[name] = parse_shape("--shape", text);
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

Shape parse_shape(std::string_view flag, std::string_view text) {
  constexpr std::string_view between = "()[],x ";
  Shape shape;
  for (std::size_t at = text.find_first_not_of(between); at != std::string_view::npos;) {
    Index length = -1;
    const char* end = std::from_chars(text.data() + at, text.data() + text.size(), length).ptr;
    if (length < 0) refuse("{}: expected lengths such as 32,784, not '{}'", flag, text);
    shape.push_back(length);
    at = text.find_first_not_of(between, static_cast<std::size_t>(end - text.data()));
  }
  return shape;
}

}  // namespace tegula::launcher
