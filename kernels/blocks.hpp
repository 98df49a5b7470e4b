#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Copies, sums and products of rectangular parts of tiles, in float32 or float64.

namespace tegula {

/// A matrix inside one of a task's tiles. One stride is 1.
struct Frame {
  /// The number of an input, or the complement of the number of an output.
  Index slot = 0;
  Index offset = 0;
  Index rows = 0;
  Index columns = 0;
  Index row_stride = 1;
  Index column_stride = 1;

  static Frame dense(Index height, Index width) { return {0, 0, height, width, width, 1}; }

  Frame part(Index row, Index column, Index height, Index width) const {
    const Index start = offset + row * row_stride + column * column_stride;
    return {slot, start, height, width, row_stride, column_stride};
  }
  Frame transposed() const { return {slot, offset, columns, rows, column_stride, row_stride}; }
  Index elements() const { return rows * columns; }

  auto fields() { return std::tie(slot, offset, rows, columns, row_stride, column_stride); }
};

enum class BlockAction : std::uint8_t {
  copy,           ///< to = a
  copy_upper,     ///< The same, on and above the diagonal. `a` may be the transpose of `to`.
  add,            ///< to += a
  set_diagonal,   ///< Puts `factor` on the diagonal of `to`.
  product,        ///< to += factor·a·b
  lower_product,  ///< The same, on and below the diagonal.
};

struct BlockStep {
  BlockAction action;
  Frame to;
  Frame a{};
  Frame b{};
  double factor = 1;

  auto fields() { return std::tie(action, to, a, b, factor); }
};

/// Runs packed `BlockStep`s on outputs that start as zeros.
struct BlockSteps {
  static constexpr std::string_view kernel = "block_steps";
  DType dtype;
  /// Output 0 starts as input 0 instead, and may be its buffer.
  bool updates;
  WordSpan steps;

  auto fields() { return std::tie(dtype, updates, steps); }
};

}  // namespace tegula
