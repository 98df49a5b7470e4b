#include "base/half.hpp"

#include <algorithm>
#include <cmath>

namespace tegula {
namespace {

/// Rounds once, straight from double, so that no tie is made on the way.
template <unsigned FractionBits, int Bias>
std::uint16_t narrow(double value) {
  constexpr std::uint64_t infinity = std::uint64_t{2 * Bias + 1} << FractionBits;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t sign = (bits >> 63U) << 15U;
  if (std::isnan(value)) {
    return static_cast<std::uint16_t>(sign | infinity | (1U << (FractionBits - 1)));
  }
  const int exponent = static_cast<int>((bits >> 52U) & 0x7FFU) - 1023 + Bias;
  const unsigned dropped = 52 - FractionBits + static_cast<unsigned>(std::max(0, 1 - exponent));
  if (dropped > 53) return static_cast<std::uint16_t>(sign);
  const std::uint64_t one = std::uint64_t{1} << 52U;
  const std::uint64_t significand = (bits & (one - 1)) | one;
  const std::uint64_t below_half = (std::uint64_t{1} << (dropped - 1)) - 1;
  const std::uint64_t kept =
      (significand + below_half + ((significand >> dropped) & 1U)) >> dropped;
  // The leading one of `kept` adds the last step to the exponent.
  const auto steps = static_cast<std::uint64_t>(std::max(0, exponent - 1));
  return static_cast<std::uint16_t>(sign | std::min(infinity, (steps << FractionBits) + kept));
}

}  // namespace

float float_from_float16(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16U;
  const std::uint32_t magnitude = (bits & 0x7FFFU) << 13U;
  if ((bits & 0x7C00U) == 0x7C00U) return std::bit_cast<float>(sign | 0x7F800000U | magnitude);
  // Scaling moves the exponent to float's bias, and normalises a subnormal.
  const float scaled = std::bit_cast<float>(magnitude) * 0x1p112F;
  return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(scaled));
}

std::uint16_t float16_from(double value) { return narrow<10, 15>(value); }

std::uint16_t bfloat16_from(double value) { return narrow<7, 127>(value); }

}  // namespace tegula
