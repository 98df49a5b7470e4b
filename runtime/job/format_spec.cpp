#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <optional>

#include "base/fail.hpp"
#include "job/literals.hpp"
#include "job/source.hpp"
#include "job/text.hpp"
#include "job/values.hpp"
#include "sim/planning.hpp"

// Python's format specs. fmt's look alike, but lack grouping, '=' and '%', and round-trip 'g'
// differently.

namespace tegula::job {
namespace {

/// [[fill]align][sign][#][0][width][grouping][.precision][type]; 0 stands for a part left out.
struct Spec {
  std::string_view fill;
  char align = 0;
  char sign = 0;
  bool alternate = false;
  bool zeros = false;
  std::size_t width = 0;
  char grouping = 0;
  std::optional<int> precision;
  char type = 0;
};

char take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == choices.npos) return 0;
  const char taken = text.front();
  text.remove_prefix(1);
  return taken;
}

std::optional<int> take_count(std::string_view& text) {
  constexpr Index largest = 10'000;
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  if (digits.empty()) return std::nullopt;
  text.remove_prefix(digits.size());
  const Index count = read_whole_number(digits).value_or(largest + 1);
  if (count > largest) refuse("a format's width or precision may be {} at most", largest);
  return static_cast<int>(count);
}

Spec parse_spec(std::string_view whole) {
  constexpr std::string_view aligns = "<>^=";
  Spec spec;
  std::string_view text = whole;
  std::string_view after_fill = text.substr(first_character(text).size());
  if (spec.align = take_one_of(after_fill, aligns); spec.align != 0) {
    spec.fill = first_character(text);
    text = after_fill;
  } else {
    spec.align = take_one_of(text, aligns);
  }
  spec.sign = take_one_of(text, "+- ");
  spec.alternate = take_one_of(text, "#") != 0;
  spec.zeros = take_one_of(text, "0") != 0;
  if (spec.fill.empty()) spec.fill = spec.zeros ? "0" : " ";
  spec.width = static_cast<std::size_t>(take_count(text).value_or(0));
  spec.grouping = take_one_of(text, ",_");
  const bool has_point = take_one_of(text, ".") != 0;
  if (has_point) spec.precision = take_count(text);
  spec.type = take_one_of(text, "bdoxXeEfFgG%s");
  if (!text.empty() || has_point != spec.precision.has_value()) {
    refuse("'{}' is not a format, such as '.3f' or '>8d'", whole);
  }
  return spec;
}

std::string padded(const Spec& spec, char align, const std::string& sign, const std::string& body) {
  const std::size_t room = spec.width - std::min(spec.width, sign.size() + count_characters(body));
  const std::size_t before = align == '<' ? 0 : align == '^' ? room / 2 : room;
  std::string out = align == '=' ? sign : "";
  for (std::size_t i = 0; i < before; ++i) out += spec.fill;
  out += align == '=' ? body : sign + body;
  for (std::size_t i = before; i < room; ++i) out += spec.fill;
  return out;
}

std::string printf_digits(char type, bool alternate, int precision, double magnitude) {
  const std::string format = fmt::format("%{}.*{}", alternate ? "#" : "", type);
  constexpr std::size_t longest_whole_part = 320;
  std::string digits(longest_whole_part + static_cast<std::size_t>(precision), '\0');
  const int length =
      std::snprintf(digits.data(), digits.size(), format.c_str(), precision, magnitude);
  digits.resize(static_cast<std::size_t>(length));
  return digits;
}

std::string real_digits(const Spec& spec, double magnitude) {
  const int precision = spec.precision.value_or(6);
  if (spec.type == '%') return printf_digits('f', spec.alternate, precision, magnitude * 100) + '%';
  if (spec.type != 0) return printf_digits(spec.type, spec.alternate, precision, magnitude);
  if (!std::isfinite(magnitude)) return text_of(magnitude);
  if (!spec.precision) {
    std::string shortest = text_of(magnitude);
    if (spec.alternate && shortest[1] == 'e') shortest.insert(1, ".");
    return shortest;
  }
  // As 'g', but a digit always follows the point; where there is no room for it, an exponent does.
  std::string digits = printf_digits('g', spec.alternate, precision, magnitude);
  if (digits.ends_with('.')) return printf_digits('e', true, std::max(precision - 1, 0), magnitude);
  if (digits.find_first_of(".e") != digits.npos) return digits;
  if (std::ssize(digits) < precision) return digits + ".0";
  const std::size_t significant = std::max<std::size_t>(digits.find_last_not_of('0') + 1, 1);
  return printf_digits('e', false, static_cast<int>(significant) - 1, magnitude);
}

/// Separates the leading digits into groups, and adds zeros in front up to `least_width`.
std::string grouped(const std::string& body, char separator, bool decimal,
                    std::size_t least_width) {
  const std::size_t digits =
      decimal ? std::min(body.find_first_not_of("0123456789"), body.size()) : body.size();
  if (digits == 0) return body;
  const std::size_t group = decimal ? 3 : 4;
  std::string out = body.substr(digits);
  for (std::size_t i = 0; i < digits || out.size() < least_width; ++i) {
    if (i > 0 && i % group == 0) out.insert(0, 1, separator);
    out.insert(0, 1, i < digits ? body[digits - 1 - i] : '0');
  }
  return out;
}

std::optional<std::string> format_number(const Spec& spec, const Dynamic& number) {
  const double real = real_of(number);
  const bool radix = std::string_view("boxX").find(spec.type) != std::string_view::npos;
  const bool as_whole = radix || spec.type == 'd' || (spec.type == 0 && is_whole(number));
  if (spec.type == 's' || (as_whole && (!is_whole(number) || spec.precision))) return std::nullopt;

  std::string sign;
  if (std::signbit(real) && !std::isnan(real)) {
    sign = "-";
  } else if (spec.sign == '+' || spec.sign == ' ') {
    sign = spec.sign;
  }
  if (radix && spec.alternate) sign += {'0', spec.type};
  std::string body;
  if (as_whole) {
    const auto bits = static_cast<std::uint64_t>(whole_of(number));
    const std::string format = fmt::format("{{:{}}}", radix ? spec.type : 'd');
    body = fmt::format(fmt::runtime(format), real < 0 ? 0 - bits : bits);
  } else {
    body = real_digits(spec, std::fabs(real));
  }
  const char align = spec.align != 0 ? spec.align : spec.zeros ? '=' : '>';
  if (spec.grouping != 0) {
    const std::size_t width = align == '=' && spec.fill == "0" ? spec.width : 0;
    body = grouped(body, spec.grouping, !radix, width - std::min(width, sign.size()));
  }
  return padded(spec, align, sign, body);
}

std::optional<std::string> format_string(const Spec& spec, std::string_view text) {
  const bool numeric = spec.sign != 0 || spec.alternate || spec.grouping != 0 || spec.align == '=';
  if (numeric || (spec.type != 0 && spec.type != 's')) return std::nullopt;
  std::size_t length = spec.precision ? 0 : text.size();
  for (int i = spec.precision.value_or(0); i > 0 && length < text.size(); --i) {
    length += first_character(text.substr(length)).size();
  }
  return padded(spec, spec.align != 0 ? spec.align : '<', "", std::string(text.substr(0, length)));
}

}  // namespace

std::string format_value(Dynamic value, std::string_view spec) {
  if (spec.empty()) return text_of(std::move(value));
  const Spec parsed = parse_spec(spec);
  if (is_planning() && is_tensor(value)) return text_of(std::move(value));
  value = plain(std::move(value), "a format");
  std::optional<std::string> text;
  if (is_number(value)) text = format_number(parsed, value);
  if (const auto* string = value.as<std::string>()) text = format_string(parsed, *string);
  if (!text) refuse("the format '{}' does not apply to {}", spec, describe(value));
  return std::move(*text);
}

}  // namespace tegula::job
