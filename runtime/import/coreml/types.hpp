#pragma once

#include <tegula/enums.hpp>

namespace tegula::import::coreml {

/// The type in which a value of a program is computed.
///
/// A converter narrows float32 and int32 to 16 bits for the sake of Apple's hardware. Widening them
/// again brings results closer to the source model's, and lets them use the fastest kernels.
constexpr DType computed_as(DType declared) {
  if (declared == DType::float16 || declared == DType::bfloat16) return DType::float32;
  if (declared == DType::int16 || declared == DType::uint16) return DType::int32;
  return declared;
}

}  // namespace tegula::import::coreml
