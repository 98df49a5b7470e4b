#include "io/numbers.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/half.hpp"
#include "io/characters.hpp"

namespace tegula::io {
namespace {

template <class Real>
bool parse_plain(std::string_view text, char decimal, Real& value) {
  const auto [end, error] = fast_float::from_chars_advanced(
      text.begin(), text.end(), value,
      fast_float::parse_options(fast_float::chars_format::general, decimal));
  return error != std::errc::invalid_argument && end == text.end();
}

/// Spreadsheets in many locales put a no-break space between thousands.
void drop_thousands_spaces(std::string& text) {
  constexpr char mark = '\0';
  if (text.find(mark) != std::string::npos) return;
  std::string marked = text;
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    for (std::size_t at = 0; (at = marked.find(space, at)) != std::string::npos;) {
      marked.replace(at, space.size(), 1, mark);
    }
  }
  if (!has_thousands(marked, mark)) return;
  std::erase(marked, mark);
  text = marked;
}

/// Also reads what typesetting and Fortran make of a number: "+1", "−1", "1.0D+02".
template <class Real>
bool parse_real(std::string_view text, char decimal, Real& value) {
  if (parse_plain(text, decimal, value)) return true;
  constexpr std::size_t longest_worth_mending = 400;
  if (text.size() > longest_worth_mending) return false;
  constexpr std::string_view minus_sign = "\u2212";
  std::string plain(text);
  if (plain.starts_with('+') && !plain.starts_with("+-")) plain.erase(0, 1);
  if (plain.starts_with(minus_sign)) plain.replace(0, minus_sign.size(), "-");
  drop_thousands_spaces(plain);
  const std::size_t exponent = plain.find_first_of("dD");
  if (exponent != std::string::npos && plain.find(decimal) < exponent) plain[exponent] = 'e';
  return parse_plain(plain, decimal, value);
}

template <class Whole>
bool parse_whole(std::string_view text, char decimal, Whole& value) {
  // "3.0" is the integer 3, to its last digit.
  const std::size_t last = text.find_last_not_of('0');
  const bool zero_fraction = last != std::string_view::npos && text[last] == decimal;
  const std::string_view digits = zero_fraction ? text.substr(0, last) : text;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error == std::errc() && end == digits.end()) return true;
  constexpr double exact_below = 0x1p53;
  double real = 0;
  if (!parse_real(text, decimal, real) || real != std::trunc(real)) return false;
  if (std::abs(real) >= exact_below || (std::is_unsigned_v<Whole> && real < 0)) return false;
  value = static_cast<Whole>(real);
  return true;
}

template <class T>
bool store(std::byte* element, T value, Index size = sizeof(T)) {
  std::memcpy(element, &value, static_cast<std::size_t>(size));
  return true;
}

template <class T>
T fetch(const std::byte* element, Index size = sizeof(T)) {
  T value = 0;
  std::memcpy(&value, element, static_cast<std::size_t>(size));
  return value;
}

bool parse_integer(std::string_view text, char decimal, DType dtype, std::byte* element) {
  const Index size = size_of(dtype);
  const Index spare_bits = dtype == DType::boolean ? 63 : 64 - 8 * size;
  if (is_signed_integer(dtype)) {
    std::int64_t value = 0;
    return parse_whole(text, decimal, value) && value <= (INT64_MAX >> spare_bits) &&
           value >= (INT64_MIN >> spare_bits) && store(element, value, size);
  }
  std::uint64_t value = 0;
  return parse_whole(text, decimal, value) && value <= (UINT64_MAX >> spare_bits) &&
         store(element, value, size);
}

double real_at(const std::byte* element, DType dtype) {
  if (dtype == DType::float64) return fetch<double>(element);
  if (dtype == DType::float32) return fetch<float>(element);
  const auto bits = fetch<std::uint16_t>(element);
  return dtype == DType::float16 ? float_from_float16(bits) : float_from_bfloat16(bits);
}

}  // namespace

bool parse_element(std::string_view text, char decimal, DType dtype, std::byte* element) {
  if (!is_floating(dtype)) return parse_integer(text, decimal, dtype, element);
  if (dtype == DType::float32) {
    float narrow = 0;
    return parse_real(text, decimal, narrow) && store(element, narrow);
  }
  double value = 0;
  if (!parse_real(text, decimal, value)) return false;
  if (dtype == DType::float64) return store(element, value);
  return store(element, dtype == DType::float16 ? float16_from(value) : bfloat16_from(value));
}

bool is_number(std::string_view text, char decimal) {
  double value = 0;
  return parse_real(text, decimal, value);
}

bool has_thousands(std::string_view text, char mark) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const auto digits_at_front = [&text] {
    return std::find_if_not(text.begin(), text.end(), is_digit) - text.begin();
  };
  const Index leading = digits_at_front();
  if (leading < 1 || leading > 3 || text.front() == '0') return false;
  text.remove_prefix(static_cast<std::size_t>(leading));
  if (!text.starts_with(mark)) return false;
  while (text.starts_with(mark)) {
    text.remove_prefix(1);
    if (digits_at_front() != 3) return false;
    text.remove_prefix(3);
  }
  if (text.empty()) return true;
  if (text.front() != '.' && text.front() != ',') return false;
  text.remove_prefix(1);
  return digits_at_front() == std::ssize(text);
}

char* format_element(char* text, DType dtype, const std::byte* element) {
  char* const limit = text + longest_element;
  if (is_floating(dtype)) {
    const double value = real_at(element, dtype);
    return std::to_chars(text, limit, std::isnan(value) ? std::abs(value) : value).ptr;
  }
  const Index size = size_of(dtype);
  const auto bits = fetch<std::uint64_t>(element, size);
  if (!is_signed_integer(dtype)) return std::to_chars(text, limit, bits).ptr;
  const Index spare_bits = 64 - 8 * size;
  return std::to_chars(text, limit, static_cast<std::int64_t>(bits << spare_bits) >> spare_bits)
      .ptr;
}

}  // namespace tegula::io
