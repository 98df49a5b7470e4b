#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"
#include "kernels/runs.hpp"

namespace tegula {

/// Element `i` has the low bits of `start + i * step`. With no step, this fills in any type.
struct WholeRamp {
  static constexpr std::string_view kernel = "whole_ramp";
  Index element_size;
  std::uint64_t start;
  std::uint64_t step;

  auto fields() { return std::tie(element_size, start, step); }
};

/// Element `i` of a vector is `start + i * step`, but element `pinned`, if any, is `stop`.
struct RealRamp {
  static constexpr std::string_view kernel = "real_ramp";
  DType dtype;
  double start;
  double step;
  Index pinned;
  double stop;
  Index first;  ///< The tile's place in the vector.

  auto fields() { return std::tie(dtype, start, step, pinned, stop, first); }
};

enum class RandomLaw : std::uint8_t { uniform, normal };

/// Which random numbers: each is `min(offset + scale * standard, ceiling)`.
struct RandomStream {
  RandomLaw distribution;
  std::uint64_t seed;
  double offset;
  double scale;
  double ceiling;

  auto fields() { return std::tie(distribution, seed, offset, scale, ceiling); }
};

/// An element depends on the stream and on its row-major position in the tensor alone.
struct DrawRandom {
  static constexpr std::string_view kernel = "draw_random";
  DType dtype;
  RandomStream stream;
  Box box;

  auto fields() { return std::tie(dtype, stream, box); }
};

}  // namespace tegula
