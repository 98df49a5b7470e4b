#include "ops/fused_attention.hpp"

#include <numeric>

#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/bundle.hpp"
#include "ops/fused_function.hpp"
#include "ops/permute.hpp"
#include "ops/rows.hpp"

namespace tegula {
namespace {

constexpr std::size_t mask_operand = 3;

/// Emits the task for one tile of the stack.
void attend(TaskBuilder& tasks, Index tile, std::span<const Index> bytes, std::span<Tile> outputs) {
  const auto scoring = tasks.step().unpacked<Scoring>();
  const bool is_gradient = outputs.size() > 1;
  const Grid& grid = tasks.operand(0).grid;
  const std::size_t ndim = grid.ndim();
  const std::size_t length_axis = ndim - (scoring.interleaves_heads ? 3 : 2);
  Coords stack = grid.lengths_of(tile);
  stack.pop_back();
  stack.erase(stack.begin() + static_cast<Index>(length_axis));

  Tiles inputs;
  Coords mask_strides;
  for (std::size_t operand = 0; operand < tasks.operand_count(); ++operand) {
    if (operand != mask_operand || (is_gradient && operand + 1 == tasks.operand_count())) {
      inputs.push_back(tasks.input(operand, tile));
      continue;
    }
    const Grid& mask = tasks.operand(operand).grid;
    Coords coords = grid.coords_of(tile);
    mask_strides.resize(ndim);
    Index stride = 1;
    for (std::size_t axis = ndim; axis-- > 0; stride *= mask.length(axis, coords[axis])) {
      if (mask.shape()[axis] == 1) {
        coords[axis] = 0;
      } else {
        mask_strides[axis] = stride;
      }
    }
    inputs.push_back(tasks.input(operand, mask.index_of(coords)));
  }

  const Shape& values = tasks.operand(2).grid.shape();
  const Attention attention{tasks.operand(0).dtype,
                            scoring,
                            is_gradient,
                            span_of(stack),
                            grid.shape()[length_axis],
                            values[length_axis],
                            grid.shape().back(),
                            values.back(),
                            span_of(mask_strides)};
  const Index queries = grid.elements_of(tile) / attention.width;
  const double flops = (is_gradient ? 5.0 : 2.0) * static_cast<double>(queries) *
                       static_cast<double>(attention.keys * (attention.width + values.back()));
  tasks.run(attention, inputs, bytes, outputs,
            {.flops = flops, .tile = tile, .scratch = attention.scratch_bytes()});
}

Tile tile_value(TaskBuilder& tasks, Index tile) {
  const Index bytes = tasks.step().bytes_of(tile);
  Tile result;
  attend(tasks, tile, {&bytes, 1}, {&result, 1});
  return result;
}

Tile tile_gradients(TaskBuilder& tasks, Index tile) {
  return make_parts_together(tasks, tile, attend);
}

const Op value_op{"attention", OpKind::compute, tile_value, read_by_rows};
const Op gradients_op{"attention_gradients", OpKind::compute, tile_gradients, read_by_rows};

/// Between (…, heads, length, width) and (…, length, heads, width).
std::vector<Index> head_swap(Index ndim) {
  std::vector<Index> axes(static_cast<std::size_t>(ndim));
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes.end()[-2], axes.end()[-3]);
  return axes;
}

Tensor swap_heads(Tensor x) {
  const std::vector<Index> axes = head_swap(x.ndim());
  return permute_dims(std::move(x), axes);
}

/// Whether `swap_heads` would only undo a view, as it does for the heads of a projection.
bool has_swapped_heads(const Tensor& x) {
  const Node& node = *TensorAccess::node(x);
  if (x.ndim() < 3 || node.step->op != &permute_op() || !node.is_recipe()) return false;
  const auto axes = node.step->unpacked<WordSpan>();
  return std::equal(axes.begin(), axes.end(), head_swap(x.ndim()).begin()) &&
         x.tile_shape().end()[-3] == x.shape(-3);
}

Tensor composed(std::vector<Tensor> inputs, const Words& settings) {
  auto scoring = unpack<Scoring>(settings);
  const bool swaps = std::exchange(scoring.interleaves_heads, false);
  for (std::size_t i = 0; swaps && i < mask_operand; ++i) inputs[i] = swap_heads(inputs[i]);
  Tensor result = matmul(attention_weights(inputs, scoring), inputs[2]);
  return swaps ? swap_heads(std::move(result)) : std::move(result);
}

Grid result_grid(const std::vector<Tensor>& inputs) {
  Shape shape = inputs[0].shape();
  Shape tile = inputs[0].tile_shape();
  shape.back() = tile.back() = inputs[2].shape(-1);
  return {std::move(shape), std::move(tile)};
}

Tensor value(std::vector<Tensor> inputs, const Words& settings) {
  Step step{&value_op, inputs[0].dtype(), result_grid(inputs), {settings}};
  return make_node(std::move(step), std::move(inputs));
}

std::vector<Tensor> gradients(std::vector<Tensor> inputs, Tensor gradient, const Words& settings) {
  std::vector<Part> parts;
  parts.reserve(mask_operand);
  for (std::size_t i = 0; i < mask_operand; ++i)
    parts.push_back({inputs[i].dtype(), grid_of(inputs[i])});
  inputs.push_back(retile(std::move(gradient), result_grid(inputs).tile()));
  return make_bundle(gradients_op, parts[0].grid, parts, settings, std::move(inputs));
}

const FusedFunction attention{composed, value, gradients};

}  // namespace

std::optional<Tensor> fused_attention(std::vector<Tensor> inputs, Scoring scoring) {
  if (inputs.size() > mask_operand && is_tracked(inputs[mask_operand])) return std::nullopt;
  for (Tensor& input : inputs) {
    const std::optional<Shape> tile = whole_tile(input, 2, inputs[0]);
    if (!tile) return std::nullopt;
    input = retile(std::move(input), *tile);
  }
  // Wide values for many queries could make a tile of any size.
  const Index room = std::max(tile_sizes().most, grid_of(inputs[0]).elements_of(0));
  if (result_grid(inputs).elements_of(0) > room) return std::nullopt;

  const std::span matrices(inputs.data(), mask_operand);
  scoring.interleaves_heads = std::all_of(matrices.begin(), matrices.end(), has_swapped_heads);
  if (!scoring.interleaves_heads) return attention(std::move(inputs), packed(scoring));
  for (Tensor& input : matrices) input = swap_heads(std::move(input));
  return swap_heads(attention(std::move(inputs), packed(scoring)));
}

}  // namespace tegula
