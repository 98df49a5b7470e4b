#include "job/literals.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>

#include "base/fail.hpp"

namespace tegula::job {
namespace {

/// Drops a plus sign, and underscores that stand between digits, which `from_chars` refuses.
std::string plain_digits(std::string_view text, int base) {
  const auto is_digit = [&](std::size_t i) {
    if (i >= text.size()) return false;
    const auto byte = static_cast<unsigned char>(text[i]);
    return (base == 16 ? std::isxdigit(byte) : std::isdigit(byte)) != 0;
  };
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::string digits;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '_' || !is_digit(i - 1) || !is_digit(i + 1)) digits += text[i];
  }
  return digits;
}

int base_of(std::string_view number) {
  if (number.size() < 2 || number[0] != '0') return 10;
  const int letter = std::tolower(static_cast<unsigned char>(number[1]));
  return letter == 'x' ? 16 : letter == 'o' ? 8 : letter == 'b' ? 2 : 10;
}

void append_utf8(std::uint32_t code, std::string& out) {
  const unsigned later_bytes = (code > 0x7F) + (code > 0x7FF) + (code > 0xFFFF);
  const std::uint32_t lead = later_bytes == 0 ? 0 : 0xFF80U >> later_bytes;
  out += static_cast<char>(lead | (code >> (6 * later_bytes)));
  for (unsigned i = later_bytes; i-- > 0;) {
    out += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
  }
}

/// Reads \xhh, \uhhhh, \Uhhhhhhhh or octal digits. False if the escape is malformed.
bool take_coded_character(std::string_view& body, std::string& out) {
  const char letter = body[1];
  const bool octal = letter >= '0' && letter <= '7';
  const std::size_t wanted = octal ? 3 : letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
  const std::string_view digits = body.substr(octal ? 1 : 2, wanted);
  std::uint32_t code = 0;
  const char* end = std::from_chars(digits.begin(), digits.end(), code, octal ? 8 : 16).ptr;
  if (!octal && static_cast<std::size_t>(end - digits.data()) != wanted) return false;
  if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return false;
  append_utf8(code, out);
  body.remove_prefix(static_cast<std::size_t>(end - body.data()));
  return true;
}

}  // namespace

std::optional<Index> read_whole_number(std::string_view text, int base) {
  const std::string digits = plain_digits(text, base);
  const char* end = digits.data() + digits.size();
  Index value = 0;
  const auto result = std::from_chars(digits.data(), end, value, base);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

std::optional<double> read_real_number(std::string_view text) {
  const std::string digits = plain_digits(text, 10);
  const char* end = digits.data() + digits.size();
  double value = 0;
  const auto result = std::from_chars(digits.data(), end, value);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) return std::nullopt;
  // Only strtod tells whether a number out of range becomes zero or an infinity.
  return result.ec == std::errc{} ? value : std::strtod(digits.c_str(), nullptr);
}

Dynamic number_of(const Source& source, const Token& token) {
  const std::string_view text = token.text;
  const int base = base_of(text);
  if (base == 10 && text.find_first_not_of("0123456789_") != std::string_view::npos) {
    if (const std::optional<double> real = read_real_number(text)) return *real;
  } else if (const auto whole = read_whole_number(text.substr(base == 10 ? 0 : 2), base)) {
    if (base == 10 && text.front() == '0' && *whole != 0) {
      source.refuse_at(token.position, "a whole number cannot start with 0");
    }
    return *whole;
  } else if (base != 10 || read_real_number(text)) {
    source.refuse_at(token.position, "this is not a whole number that fits 64 bits");
  }
  source.refuse_at(token.position, fmt::format("'{:.40}' is not a number", text));
}

StringLiteral split_string(const Source& source, const Token& token) {
  const std::string_view prefix = token.text.substr(0, token.text.find_first_of("\"'"));
  const std::string_view quoted = token.text.substr(prefix.size());
  const bool raw = prefix.find_first_of("rR") != std::string_view::npos;
  const bool formatted = prefix.find_first_of("fF") != std::string_view::npos;
  if (std::ssize(prefix) != raw + formatted) {
    source.refuse_at(token.position, "a string's prefix may be f, r or both");
  }
  const std::size_t quotes = quoted.size() >= 6 && quoted[1] == quoted[0] ? 3 : 1;
  return {quoted.substr(quotes, quoted.size() - 2 * quotes), raw, formatted};
}

void take_character(const Source& source, std::string_view& body, bool raw, std::string& out) {
  constexpr std::string_view letters = "\\'\"abfnrtv";
  constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
  const char letter = !raw && body.size() > 1 && body[0] == '\\' ? body[1] : ' ';
  if (const std::size_t known = letters.find(letter); known != std::string_view::npos) {
    out += meanings[known];
    body.remove_prefix(2);
  } else if (letter == '\n') {
    body.remove_prefix(2);
  } else if (std::string_view("01234567xuUN").find(letter) == std::string_view::npos) {
    out += body.front();  // As in Python, an unknown escape keeps its backslash.
    body.remove_prefix(1);
  } else if (letter == 'N' || !take_coded_character(body, out)) {
    source.refuse_at(static_cast<Position>(body.data() - source.text().data()),
                     "this escape names no character; write \\\\ for a backslash");
  }
}

}  // namespace tegula::job
