#include "base/sizes.hpp"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <cmath>

namespace tegula {
namespace {
constexpr std::string_view prefixes = "KMGTP";
}

std::optional<Index> parse_size(std::string_view text) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{}) return std::nullopt;
  std::string unit;
  for (const char letter : std::string_view(rest, text.end())) {
    if (letter != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  if (!unit.empty() && unit != "B") {
    const std::size_t power = prefixes.find(unit.front());
    const std::string suffix = unit.substr(1);
    if (power == std::string_view::npos) return std::nullopt;
    if (!suffix.empty() && suffix != "B" && suffix != "IB" && suffix != "I") return std::nullopt;
    number = std::ldexp(number, 10 * static_cast<int>(power + 1));
  }
  if (!(number >= 1 && number < 0x1p60)) return std::nullopt;
  return static_cast<Index>(number);
}

std::string describe_size(Index bytes) {
  if (bytes < kibibyte) return fmt::format("{} bytes", bytes);
  double amount = static_cast<double>(bytes) / kibibyte;
  std::size_t power = 0;
  for (; amount >= kibibyte && power + 1 < prefixes.size(); ++power) amount /= kibibyte;
  return fmt::format("{:.1f} {}iB", amount, prefixes[power]);
}

}  // namespace tegula
