#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace tegula {

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  object,  ///< One opaque run of bytes, which only a user's op can look into.
};

/// Why a call failed.
enum class ErrorKind : std::uint8_t {
  bad_input,  ///< The program, an option or a file is wrong. Exit status 2.
  failed,     ///< The work failed while it ran. Exit status 1.
  cancelled,  ///< The work was dropped by `cancel()`. Exit status 1.
  stopped,    ///< A signal asked for a stop, and a checkpoint was saved. Exit status 75.
};

/// NumPy's name for the type, such as "float64" or "bool".
std::string_view name_of(DType dtype);
/// The inverse of `name_of`. Throws for an unknown name.
DType dtype_named(std::string_view name);
/// Bytes per element.
std::int64_t size_of(DType dtype);

constexpr bool is_floating(DType t) { return t >= DType::float16 && t <= DType::float64; }
constexpr bool is_signed_integer(DType t) { return t >= DType::int8 && t <= DType::int64; }
constexpr bool is_unsigned_integer(DType t) { return t >= DType::uint8 && t <= DType::uint64; }
constexpr bool is_integer(DType t) { return is_signed_integer(t) || is_unsigned_integer(t); }

/// The type in which two types meet, as in NumPy 2.
DType promote(DType a, DType b);

/// The element type that stores the C++ type `T`.
template <class T>
constexpr DType dtype_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "not an element type");
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::float32 : DType::float64;
  } else {
    constexpr int doublings = (sizeof(T) >= 2) + (sizeof(T) >= 4) + (sizeof(T) >= 8);
    constexpr DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
    return static_cast<DType>(static_cast<int>(narrowest) + doublings);
  }
}

}  // namespace tegula
