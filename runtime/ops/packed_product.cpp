#include "ops/packed_product.hpp"

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "kernels/packed_product.hpp"
#include "ops/epilogue.hpp"
#include "ops/inference.hpp"
#include "ops/layout.hpp"
#include "ops/rows.hpp"

namespace tegula {
namespace {

/// The value has its operand's grid, so each tile is packed where it lies.
Tile tile_packed(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const auto transposed = step.unpacked<bool>();
  const Coords lengths = step.grid.lengths_of(tile);
  const PackFactor pack{lengths[transposed ? 1 : 0], lengths[transposed ? 0 : 1], transposed};
  return tasks.run(pack, {tasks.input(0, tile)}, step.bytes_of(tile));
}

/// One task for each of the weight's tiles that the result's tile needs.
Tile tile_product(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const auto product = step.unpacked<Product>();
  const Grid& weight = tasks.operand(1).grid;
  const std::size_t inner = product.transpose_b ? 1 : 0;
  const std::size_t outer = 1 - inner;
  const Index across = step.grid.counts().back();
  const Index width = step.grid.lengths_of(tile).back();
  const Index first_column = across > 1 ? tile % across : 0;
  const Index end_column = across > 1 ? first_column + 1 : weight.counts()[outer];
  const Tile rows = tasks.input(0, tile / across);
  Tile result;
  Coords at(2);
  for (at[outer] = first_column; at[outer] < end_column; ++at[outer]) {
    for (at[inner] = 0; at[inner] < weight.counts()[inner]; ++at[inner]) {
      TimesPacked how{
          step.grid.elements_of(tile) / width,
          {weight.start(inner, at[inner]), weight.length(inner, at[inner]), weight.shape()[inner]},
          {weight.start(outer, at[outer] - first_column), weight.length(outer, at[outer]), width}};
      Tiles inputs{rows, tasks.input(1, weight.index_of(at))};
      if (result) inputs.push_back(std::move(result));
      const bool is_last = at[outer] + 1 == end_column && at[inner] + 1 == weight.counts()[inner];
      const Words epilogue =
          is_last ? epilogue_for(tasks, tile, product.epilogue, inputs) : Words();
      how.epilogue = epilogue;
      result = tasks.run(
          how, inputs, step.bytes_of(tile),
          {.flops = 2 * static_cast<double>(how.rows * how.terms.count * how.columns.count),
           .reuse = how.continues() ? 2 : -1});
    }
  }
  return result;
}

Index count_reads(const StepView& view, std::size_t operand, Index tile) {
  if (operand >= 2) return read_by_broadcast(view, operand, tile);
  return operand == 0 ? view.step().grid.counts().back() : view.operand(0).grid.tile_count();
}

const Op pack_op{"pack_factor", OpKind::compute, tile_packed};
const Op matmul_op{"matmul_packed", OpKind::compute, tile_product, count_reads};

/// With whole rows if they fit, and otherwise with the weight's cuts along them.
std::optional<Grid> result_grid(const Tensor& rows, Shape tile, const Factor& weight) {
  Shape shape = rows.shape();
  shape.back() = weight.columns();
  for (const Index width : {weight.columns(), weight.tensor.tile_shape()[weight.column_axis()]}) {
    tile.back() = width;
    if (Grid grid(shape, tile); within_tile_limits(grid)) return grid;
  }
  return std::nullopt;
}

}  // namespace

const Op& packed_product_op() { return matmul_op; }

Tensor multiply_packed(const Factor& a, const Factor& b) {
  if (!Inference::is_on() || b.tensor.ndim() != 2 || b.tensor.size() == 0) return {};
  const DType dtype = promote(a.tensor.dtype(), b.tensor.dtype());
  if (!is_floating(dtype) || dtype == DType::float64 || (a.transposed && a.tensor.ndim() == 2) ||
      device_for(a.tensor, b.tensor) != DeviceKind::cpu) {
    return {};
  }
  Tensor rows = a.transposed ? matrix_transpose(a.tensor) : a.tensor;
  const std::optional<Shape> tile = whole_tile(rows, 1, rows);
  std::optional<Grid> grid = tile ? result_grid(rows, *tile, b) : std::nullopt;
  if (!grid) return {};
  const auto widened = [dtype](Tensor x) {
    return astype(astype(std::move(x), dtype), DType::float32);
  };
  Tensor weight = make_node({&pack_op, DType::float32, grid_of(b.tensor), {packed(b.transposed)}},
                            widened(b.tensor));
  Step step{&matmul_op, DType::float32, std::move(*grid), {packed(Product{false, b.transposed})}};
  return astype(
      make_node(std::move(step), retile(widened(std::move(rows)), *tile), std::move(weight)),
      dtype);
}

}  // namespace tegula
