#pragma once

#include <bit>
#include <cstdint>

// The 16-bit floating types are stored as bits and computed as float. Narrowing rounds to the
// nearest value, and to even on a tie.

namespace tegula {

float float_from_float16(std::uint16_t bits);
std::uint16_t float16_from(double value);
std::uint16_t bfloat16_from(double value);

inline float float_from_bfloat16(std::uint16_t bits) {
  return std::bit_cast<float>(std::uint32_t{bits} << 16U);
}

}  // namespace tegula
