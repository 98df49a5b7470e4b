#pragma once

#include <optional>

#include <tegula/tensor.hpp>

namespace tegula {

struct CumulativeOptions {
  std::optional<Index> axis{};   ///< Only a vector can do without.
  std::optional<DType> dtype{};  ///< By default that of `x`, with integers widened to 64 bits.
  bool include_initial{false};   ///< Start with the result for no elements: 0 or 1.
};

/// Running totals, taken in order from the first element, so they do not depend on the tiling.
Tensor cumulative_sum(Tensor x, const CumulativeOptions& options = {});
Tensor cumulative_prod(Tensor x, const CumulativeOptions& options = {});

struct DiffOptions {
  Index axis{-1};
  Index n{1};        ///< How many times.
  Tensor prepend{};  ///< Joined to `x` first. One with no axes is stretched.
  Tensor append{};
};

/// Each element less the one before it; for truth values, whether they differ.
Tensor diff(Tensor x, DiffOptions options = {});

}  // namespace tegula
