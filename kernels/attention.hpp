#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Attention on a stack of whole float32 or float64 matrices, which never holds the scores of more
// than a few queries.

namespace tegula {

struct Scoring {
  double scale;
  bool is_causal;
  /// Queries, keys, values and results lie as (…, length, heads, width), where the heads are the
  /// stack's last axis. Otherwise they lie as (…, heads, length, width), as a mask always does.
  bool interleaves_heads;

  auto fields() { return std::tie(scale, is_causal, interleaves_heads); }
};

/// The inputs are the queries, keys and values, and an additive mask if it has strides. With
/// `is_gradient` the result's gradient follows, and the outputs are those of the first three.
struct Attention {
  static constexpr std::string_view kernel = "attention";
  DType dtype;
  Scoring scoring;
  bool is_gradient;
  WordSpan stack;
  Index queries;
  Index keys;
  Index width;
  Index value_width;
  /// For each axis of the stack, then the queries and the keys. 0 where the mask is broadcast.
  WordSpan mask_strides;

  /// An upper bound.
  Index scratch_bytes() const {
    constexpr Index panel_bytes = 128;
    const Index widths = width + value_width + 2 * panel_bytes / size_of(dtype);
    return (2 * keys + 2 * widths) * panel_bytes +
           (is_gradient ? keys * widths * size_of(dtype) : 0);
  }

  auto fields() {
    return std::tie(dtype, scoring, is_gradient, stack, queries, keys, width, value_width,
                    mask_strides);
  }
};

}  // namespace tegula
