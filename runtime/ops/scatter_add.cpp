#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "graph/task_builder.hpp"
#include "kernels/scatter.hpp"
#include "ops/delivery.hpp"
#include "ops/layout.hpp"
#include "ops/take.hpp"
#include "ops/term.hpp"

namespace tegula {
namespace {

/// How many tiles along the axis are summed side by side. If all are, the values can stream.
Index tiles_together(const Step& step) {
  constexpr Index room = 32 * mebibyte;
  const Index count = step.grid.counts()[step.unpacked<std::size_t>()];
  return std::clamp<Index>(room / std::max<Index>(1, step.bytes_of(0)), 1, count);
}

/// An index may point anywhere, so each tile visits every tile of the values along the axis.
Tile tile_scatter(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Grid& from = tasks.operand(0).grid;
  const auto axis = step.unpacked<std::size_t>();
  const Coords coords = step.grid.coords_of(tile);
  const bool shared = tasks.operand(1).grid.ndim() == 1;
  const Index together = tiles_together(step);
  const Index first = coords[axis] / together * together;
  const Index end = std::min(first + together, step.grid.counts()[axis]);
  Tiles sums(static_cast<std::size_t>(end - first));
  for (Index part = 0; part < from.counts()[axis]; ++part) {
    const Index source = tile_at(from, coords, axis, part);
    const Tiles operands{tasks.input(0, source), tasks.input(1, shared ? part : source)};
    for (Index coord = first; coord < end; ++coord) {
      const Index target = tile_at(step.grid, coords, axis, coord);
      Tile& sum = sums[static_cast<std::size_t>(coord - first)];
      Tiles inputs = operands;
      if (sum) inputs.insert(inputs.begin(), std::move(sum));
      const ScatterAdd scatter{step.dtype,
                               part > 0,
                               shared,
                               layout_along(from, source, axis),
                               step.grid.start(axis, coord),
                               step.grid.length(axis, coord),
                               step.grid.shape()[axis]};
      sum = tasks.run(scatter, inputs, step.bytes_of(target),
                      {.tile = target, .reuse = part > 0 ? 0 : -1});
    }
  }
  Delivery delivery(tasks, tile);
  for (Index coord = first; coord < end; ++coord) {
    delivery.deliver(tile_at(step.grid, coords, axis, coord),
                     std::move(sums[static_cast<std::size_t>(coord - first)]));
  }
  return delivery.finish();
}

Index scatter_reads(const StepView& view, std::size_t operand, Index /*tile*/) {
  const Step& step = view.step();
  const Index groups =
      ceil_div(step.grid.counts()[step.unpacked<std::size_t>()], tiles_together(step));
  return groups * view.operand(0).grid.tile_count() / view.operand(operand).grid.tile_count();
}

const Op scatter_op{"scatter_add", OpKind::compute, tile_scatter, scatter_reads};

}  // namespace

Tensor scatter_add(Tensor values, Tensor indices, std::size_t axis, const Grid& grid) {
  const Call call("scatter_add", values, indices, axis);
  const DType dtype = values.dtype();
  const Grid gathered = gathered_grid(grid, axis, values.shape()[axis]);
  Step step{&scatter_op, working_type(dtype), grid, {packed(axis)}};
  values = astype(retile(std::move(values), gathered.tile()), step.dtype);
  indices = cut_indices("grad", std::move(indices), gathered, axis);
  return call.returns(
      astype(make_node(std::move(step), std::move(values), std::move(indices)), dtype));
}

}  // namespace tegula
