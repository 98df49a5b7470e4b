#pragma once

#include "kernels/kernel.hpp"
#include "kernels/runs.hpp"

namespace tegula {

constexpr Index most_key_words = 4;

/// Truth values, each of which depends on the key and on its row-major position in the tensor
/// alone. The input is the key: up to `most_key_words` of int64.
struct DrawMask {
  static constexpr std::string_view kernel = "draw_mask";
  /// An element is true if its 32 random bits are no less than this.
  std::uint64_t threshold;
  Box box;

  auto fields() { return std::tie(threshold, box); }
};

}  // namespace tegula
