#include "ops/take.hpp"

#include <tegula/creation.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "graph/task_builder.hpp"
#include "kernels/lines.hpp"
#include "ops/inference.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

/// Whether one vector of indices serves every line. Otherwise they have the result's grid.
bool shares_indices(const StepView& view) { return view.operand(1).grid.ndim() == 1; }

/// An index may point anywhere, so the tile visits every tile of the source along the axis.
Tile tile_take(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Grid& from = tasks.operand(0).grid;
  const auto axis = step.unpacked<std::size_t>();
  const Coords coords = step.grid.coords_of(tile);
  const bool shared = shares_indices(tasks);
  const Tile indices = tasks.input(1, shared ? coords[axis] : tile);
  const Index bytes = step.bytes_of(tile);
  const bool small = 4 * bytes <= tasks.operand(0).bytes_of(tile_at(from, coords, axis, 0));
  Tiles inputs;
  for (Index part = 0; part < from.counts()[axis]; ++part) {
    inputs.push_back(tasks.input(0, tile_at(from, coords, axis, part)));
    inputs.push_back(indices);
    const Gather gather{size_of(step.dtype),
                        part > 0,
                        shared,
                        layout_along(step.grid, tile, axis),
                        from.start(axis, part),
                        from.length(axis, part),
                        static_cast<Index>(axis),
                        from.shape()[axis]};
    inputs = {
        tasks.run(gather, inputs, bytes, {.follow_inputs = small, .reuse = part > 0 ? 0 : -1})};
  }
  return std::move(inputs.front());
}

Index take_reads(const StepView& view, std::size_t operand, Index tile) {
  if (operand == 1) return read_by_broadcast(view, operand, tile);
  return view.step().grid.counts()[view.step().unpacked<std::size_t>()];
}

const Op take_op{"take", OpKind::compute, tile_take, take_reads};

}  // namespace

Grid gathered_grid(const Grid& source, std::size_t axis, Index length) {
  Shape shape = source.shape();
  Shape tile = source.tile();
  if (length != std::exchange(shape[axis], length)) {
    tile[axis] = 1;
    const Index room = std::max<Index>(1, tile_sizes().usual / element_count(tile));
    const std::optional<Index> side = tile_option();
    tile[axis] = side && axis + 2 >= shape.size() ? *side : even_cut(length, room);
  }
  return {shape, tile};
}

Tensor cut_indices(std::string_view op, Tensor indices, const Grid& gathered, std::size_t axis) {
  // An empty list has no whole numbers to take its type from.
  if (!is_integer(indices.dtype()) && indices.size() > 0) {
    refuse("{}: indices must be integers, not {}", op, name_of(indices.dtype()));
  }
  const Shape tile = indices.ndim() == 1 ? Shape{gathered.tile()[axis]} : gathered.tile();
  return retile(asarray(std::move(indices), {DType::int64}), tile);
}

Tensor gather(std::string_view op, Tensor x, Tensor indices, std::size_t axis, Index length) {
  const Call call("gather", x, indices, axis);
  Step step{&take_op, x.dtype(), gathered_grid(grid_of(x), axis, length), {packed(axis)}};
  if (axis == 0 && indices.ndim() == 1 && Inference::has_shards(grid_of(indices))) {
    // The rows of a table go to the shard that names them.
    Shape tile = step.grid.tile();
    tile[0] = indices.tile_shape()[0];
    if (Grid grid(step.grid.shape(), tile); within_tile_limits(grid)) step.grid = std::move(grid);
  }
  indices = cut_indices(op, std::move(indices), step.grid, axis);
  const Grid grid = derived_grid(step.grid.shape(), step.grid.tile(), grid_of(x).elements_of(0));
  return call.returns(
      retile(make_node(std::move(step), std::move(x), std::move(indices)), grid.tile()));
}

Tensor take(Tensor x, Tensor indices, TakeOptions options) {
  const Call call("take", x, indices, options.axis);
  require_elements("take", x);
  require_elements("take", indices);
  if (!options.axis) x = reshape(std::move(x), {-1});
  const std::size_t axis = resolve_axis("take", options.axis.value_or(0), x.shape().size());
  Shape shape = x.shape();
  const auto replaced = shape.erase(shape.begin() + static_cast<Index>(axis));
  shape.insert(replaced, indices.shape().begin(), indices.shape().end());
  const Index length = indices.size();
  return call.returns(reshape(
      gather("take", std::move(x), reshape(std::move(indices), {length}), axis, length), shape));
}

Tensor take_along_axis(Tensor x, Tensor indices, TakeAlongAxisOptions options) {
  const Call call("take_along_axis", x, indices, options.axis);
  constexpr std::string_view op = "take_along_axis";
  require_elements(op, x);
  require_elements(op, indices);
  const std::size_t axis = resolve_axis(op, options.axis, x.shape().size());
  Shape shape = x.shape();
  bool fits = indices.ndim() == x.ndim();
  for (std::size_t other = 0; fits && other < shape.size(); ++other) {
    const Index length = indices.shape()[other];
    if (other == axis || length == 1) continue;
    if (shape[other] == 1) shape[other] = length;
    fits = shape[other] == length;
  }
  if (!fits) {
    refuse("{}: shape {} and the indices' shape {} must agree in all but axis {}", op,
           to_string(x.shape()), to_string(indices.shape()), axis);
  }
  x = broadcast_to(std::move(x), shape);
  shape[axis] = indices.shape()[axis];
  return call.returns(
      gather(op, std::move(x), broadcast_to(std::move(indices), shape), axis, shape[axis]));
}

}  // namespace tegula
