#pragma once

#include <fast_float/fast_float.h>

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

// The signs and lengths of a table's numbers vary at random, so a parser that branches on each
// character spends its time on mispredictions. This one takes eight digits at once, and leaves the
// rounding to fast_float. It reads up to seven bytes past the character that ends a number.

namespace tegula::io {

/// Appends the digits at `text` to `number`, modulo 2^64, and returns their end.
inline const char* append_digits(const char* text, std::uint64_t& number) {
  static constexpr std::array<std::uint64_t, 9> powers{1,      10,      100,      1000,     10000,
                                                       100000, 1000000, 10000000, 100000000};
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  unsigned length = 0;
  do {
    std::uint64_t word = 0;
    std::memcpy(&word, text, sizeof word);
    word ^= '0' * each_byte;
    const std::uint64_t above_nine = ((word + 0x76 * each_byte) | word) & (0x80 * each_byte);
    length = static_cast<unsigned>(std::countr_zero(above_nine)) / 8;
    // In two steps, since a shift by 64 is undefined. Then digits join in twos, fours and eights.
    word = word << (32 - 4 * length) << (32 - 4 * length);
    word = (word * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
    number = number * powers[length] + (word * (1 + (std::uint64_t{10000} << 32)) >> 32);
    text += length;
  } while (length == 8);
  return text;
}

/// Reads a number such as "-12.5e+03", correctly rounded, and returns its end. Null for any other
/// text, more than 19 digits, and the rare number whose rounding needs more work.
template <class Real>
[[gnu::always_inline]] inline const char* parse_quickly(const char* text, char decimal,
                                                        Real& value) {
  using Format = fast_float::binary_format<Real>;
  static constexpr std::array<Real, 2> signs{1, -1};
  const auto negative = static_cast<std::size_t>(*text == '-');
  text += negative;
  std::uint64_t digits = 0;
  const char* end = append_digits(text, digits);
  if (end == text) return nullptr;
  std::int64_t count = end - text;
  std::int64_t exponent = 0;
  if (*end == decimal) {
    const char* const fraction = end + 1;
    end = append_digits(fraction, digits);
    exponent = fraction - end;
    count += end - fraction - static_cast<int>(*text == '0');
  }
  const bool has_exponent = *end == 'e' || *end == 'E';
  if (has_exponent) {
    const auto down = static_cast<std::int64_t>(end[1] == '-');
    const char* const start = end + 1 + down + static_cast<int>(end[1] == '+');
    std::uint64_t size = 0;
    end = append_digits(start, size);
    if (end == start || end - start > 4) return nullptr;
    exponent += static_cast<std::int64_t>(size) * (1 - 2 * down);
  }
  if (count <= std::numeric_limits<Real>::digits10 && !has_exponent) {
    // Both operands are exact, so the quotient is correctly rounded.
    value = static_cast<Real>(static_cast<std::int64_t>(digits)) /
            Format::exact_power_of_ten(-exponent) * signs[negative];
    return end;
  }
  if (count > std::numeric_limits<std::uint64_t>::digits10) return nullptr;
  const auto rounded = fast_float::compute_float<Format>(exponent, digits);
  if (rounded.power2 < 0) return nullptr;
  fast_float::to_float(false, rounded, value);
  value *= signs[negative];
  return end;
}

}  // namespace tegula::io
