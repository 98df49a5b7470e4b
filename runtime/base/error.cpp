#include <algorithm>
#include <cctype>
#include <system_error>

#include "base/fail.hpp"

namespace tegula {
namespace {

/// Edit distance in which swapping two neighbours counts once, as it does for a typist.
std::size_t typing_distance(std::string_view a, std::string_view b) {
  std::vector table(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      std::size_t& best = table[i][j];
      best = i + j;
      if (i == 0 || j == 0) continue;
      const std::size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      best = std::min({table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        best = std::min(best, table[i - 2][j - 2] + 1);
      }
    }
  }
  return table[a.size()][b.size()];
}

}  // namespace

Error::Error(ErrorKind kind, const std::string& message)
    : std::runtime_error(message), kind_(kind) {}

int Error::exit_status() const {
  constexpr int try_again = 75;  // EX_TEMPFAIL
  if (kind_ == ErrorKind::stopped) return try_again;
  return kind_ == ErrorKind::bad_input ? 2 : 1;
}

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

std::string suggestion(std::string_view typed, const std::vector<std::string_view>& known) {
  constexpr std::size_t longest_worth_comparing = 64;
  if (typed.size() > longest_worth_comparing) return "";
  std::string_view closest;
  std::size_t least = typed.size() / 3 + 1;
  for (const std::string_view name : known) {
    if (name.size() > longest_worth_comparing) continue;
    const std::size_t distance = typing_distance(typed, name);
    if (distance < least) {
      least = distance;
      closest = name;
    }
  }
  return closest.empty() ? "" : fmt::format("; did you mean '{}'?", closest);
}

std::string describe_errno(int code) {
  std::string text = std::generic_category().message(code);
  text.front() = static_cast<char>(std::tolower(static_cast<unsigned char>(text.front())));
  return text;
}

}  // namespace tegula
