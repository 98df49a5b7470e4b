#pragma once

#include <optional>
#include <span>

#include <tegula/tensor.hpp>

#include "graph/task_builder.hpp"
#include "kernels/rows.hpp"

// What the ops share that work row by row, or matrix by matrix, on the members of a batch.

namespace tegula {

/// `x` with tiles of `length` along its first axis, and its other cuts as they are.
Tensor with_batch_cut(Tensor x, Index length);

/// A tile for `x` that is whole along the last `axes` and has the cuts of `leader` before them.
/// Nothing if `x` is empty, or if that would be a new tile past the limits.
std::optional<Shape> whole_tile(const Tensor& x, Index axes, const Tensor& leader);

/// One tile of a value whose rows are whole.
Rows rows_of(const Step& value, Index tile);

/// For one task a tile of operand 0, whose other operands are cut as it is, or broadcast.
Index read_by_rows(const StepView& view, std::size_t operand, Index tile);

/// Emits the task for one tile of operand 0, with outputs of `bytes`.
using RowTask = void (*)(TaskBuilder& tasks, Index tile, std::span<const Index> bytes,
                         std::span<Tile> outputs);

/// The tiling rule of a bundle whose parts each have a tile for each of operand 0.
Tile make_parts_together(TaskBuilder& tasks, Index tile, RowTask emit);

}  // namespace tegula
