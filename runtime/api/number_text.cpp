#include "api/number_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string_view>

#include "base/half.hpp"

namespace tegula {
namespace {

/// A finite number as d.ddd × 10^exponent, without zeros at the end of the digits.
struct Decimal {
  bool negative = false;
  std::string digits;
  int exponent = 0;
};

/// `precision` is nothing, for the shortest that reads back, or the digits after the first.
template <class Real, class... Precision>
std::string scientific(Real value, Precision... precision) {
  std::array<char, 64> buffer{};
  const auto result = std::to_chars(buffer.begin(), buffer.end(), value,
                                    std::chars_format::scientific, precision...);
  return {buffer.begin(), result.ptr};
}

Decimal parse_scientific(const std::string& text) {
  const std::size_t e = text.find('e');
  Decimal decimal{text.front() == '-', text.substr(0, e), std::stoi(text.substr(e + 1))};
  std::erase_if(decimal.digits, [](char c) { return c == '-' || c == '.'; });
  decimal.digits.resize(std::max<std::size_t>(decimal.digits.find_last_not_of('0') + 1, 1));
  return decimal;
}

double parse_real(const std::string& text) {
  double value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

Decimal shortest(double value, DType dtype) {
  if (dtype == DType::float64) return parse_scientific(scientific(value));
  if (dtype == DType::float32) return parse_scientific(scientific(static_cast<float>(value)));
  const auto narrow = dtype == DType::float16 ? float16_from : bfloat16_from;
  for (int precision = 0;; ++precision) {
    const std::string text = scientific(value, precision);
    if (narrow(parse_real(text)) == narrow(value)) return parse_scientific(text);
  }
}

/// A number's text, cut where the columns of an array line up.
struct Parts {
  std::string whole;
  std::string fraction;
  int exponent = 0;
};

Parts positional_parts(const Decimal& decimal) {
  std::string digits(static_cast<std::size_t>(std::max(-decimal.exponent, 0)), '0');
  digits += decimal.digits;
  const auto point = static_cast<std::size_t>(std::max(decimal.exponent, 0)) + 1;
  if (digits.size() < point) digits.resize(point, '0');
  return {(decimal.negative ? "-" : "") + digits.substr(0, point), digits.substr(point)};
}

Parts scientific_parts(const Decimal& decimal) {
  return {(decimal.negative ? "-" : "") + decimal.digits.substr(0, 1), decimal.digits.substr(1),
          decimal.exponent};
}

std::string real_text(double value, DType dtype) {
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  const Decimal decimal = shortest(value, dtype);
  if (decimal.exponent >= -4 && decimal.exponent < 16) {
    const Parts parts = positional_parts(decimal);
    return parts.whole + "." + (parts.fraction.empty() ? "0" : parts.fraction);
  }
  const Parts parts = scientific_parts(decimal);
  return fmt::format("{}{}{}e{:+03}", parts.whole, parts.fraction.empty() ? "" : ".",
                     parts.fraction, parts.exponent);
}

bool needs_exponents(const std::vector<Scalar>& numbers) {
  double least = std::numeric_limits<double>::infinity();
  double greatest = 0;
  for (const Scalar& number : numbers) {
    const double magnitude = std::fabs(number.as<double>());
    if (!std::isfinite(magnitude) || magnitude == 0) continue;
    least = std::min(least, magnitude);
    greatest = std::max(greatest, magnitude);
  }
  return greatest >= 1e8 || least < 1e-4 || greatest / least > 1e3;
}

Parts element_parts(double value, DType dtype, bool with_exponent) {
  constexpr int most_digits = 8;  // After the point.
  Decimal decimal = shortest(value, dtype);
  const int kept = with_exponent ? most_digits : most_digits + decimal.exponent;
  if (std::ssize(decimal.digits) - 1 > kept) decimal = parse_scientific(scientific(value, kept));
  return with_exponent ? scientific_parts(decimal) : positional_parts(decimal);
}

/// The points line up once the texts are aligned to the right.
std::vector<std::string> real_texts(const std::vector<Scalar>& numbers, DType dtype) {
  const bool with_exponent = needs_exponents(numbers);
  std::vector<Parts> all_parts;
  std::size_t fraction_width = 0;
  int exponent_width = 3;
  for (const Scalar& number : numbers) {
    const auto value = number.as<double>();
    all_parts.push_back(std::isfinite(value) ? element_parts(value, dtype, with_exponent)
                                             : Parts{});
    fraction_width = std::max(fraction_width, all_parts.back().fraction.size());
    if (std::abs(all_parts.back().exponent) >= 100) exponent_width = 4;
  }
  std::vector<std::string> texts;
  for (const Parts& parts : all_parts) {
    if (parts.whole.empty()) {
      texts.push_back(number_text(numbers[texts.size()], dtype));
    } else if (with_exponent) {
      texts.push_back(fmt::format("{}.{:0<{}}e{:+0{}}", parts.whole, parts.fraction, fraction_width,
                                  parts.exponent, exponent_width));
    } else {
      texts.push_back(fmt::format("{}.{:<{}}", parts.whole, parts.fraction, fraction_width));
    }
  }
  return texts;
}

}  // namespace

std::string number_text(Scalar number, DType dtype) {
  if (dtype == DType::boolean) return number.as<bool>() ? "True" : "False";
  if (is_floating(dtype)) return real_text(number.as<double>(), dtype);
  return is_signed_integer(dtype) ? std::to_string(number.as<std::int64_t>())
                                  : std::to_string(number.as<std::uint64_t>());
}

std::vector<std::string> aligned_texts(const std::vector<Scalar>& numbers, DType dtype) {
  std::vector<std::string> texts;
  if (is_floating(dtype)) {
    texts = real_texts(numbers, dtype);
  } else {
    for (const Scalar& number : numbers) texts.push_back(number_text(number, dtype));
  }
  std::size_t width = dtype == DType::boolean ? std::string_view("False").size() : 0;
  for (const std::string& text : texts) width = std::max(width, text.size());
  for (std::string& text : texts) text.insert(0, width - text.size(), ' ');
  return texts;
}

}  // namespace tegula
