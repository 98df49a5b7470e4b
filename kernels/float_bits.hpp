#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include <tegula/enums.hpp>
#include <tegula/shape.hpp>

#include "base/half.hpp"

// An element's bits are the low bytes of a 64-bit word.

namespace tegula {

static_assert(std::endian::native == std::endian::little);

/// The bits of the nearest value of a floating type.
inline std::uint64_t float_bits(double value, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<std::uint64_t>(value);
  if (dtype == DType::float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return dtype == DType::float16 ? float16_from(value) : bfloat16_from(value);
}

inline double float_value(std::uint64_t bits, DType dtype) {
  if (dtype == DType::float64) return std::bit_cast<double>(bits);
  if (dtype == DType::float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  const auto half = static_cast<std::uint16_t>(bits);
  return dtype == DType::float16 ? float_from_float16(half) : float_from_bfloat16(half);
}

/// Calls `action` with a zero of the unsigned type that has `size` bytes.
template <class Action>
void with_unsigned_of(Index size, Action action) {
  if (size == 8) return action(std::uint64_t{});
  if (size == 4) return action(std::uint32_t{});
  if (size == 2) return action(std::uint16_t{});
  action(std::uint8_t{});
}

/// Stores `value_at(i)`, rounded to a floating type, as element `i`, for each `i` below `count`.
template <class ValueAt>
void store_floats(std::byte* target, DType dtype, Index count, ValueAt value_at) {
  if (dtype == DType::float64) {
    for (Index i = 0; i < count; ++i) reinterpret_cast<double*>(target)[i] = value_at(i);
  } else if (dtype == DType::float32) {
    for (Index i = 0; i < count; ++i) {
      reinterpret_cast<float*>(target)[i] = static_cast<float>(value_at(i));
    }
  } else {
    for (Index i = 0; i < count; ++i) {
      reinterpret_cast<std::uint16_t*>(target)[i] =
          static_cast<std::uint16_t>(float_bits(value_at(i), dtype));
    }
  }
}

}  // namespace tegula
