#include "ops/host_data.hpp"

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/host_copy.hpp"

namespace tegula {
namespace {

/// Emits the copy between one tile and the row-major array that the step's resource points to.
Tile copy_with_host(TaskBuilder& tasks, Index tile, TileList inputs, Index output_bytes) {
  const Step& step = tasks.step();
  const Shape strides = strides_of(step.grid.shape());
  const Coords starts = step.grid.starts_of(tile);
  const Coords lengths = step.grid.lengths_of(tile);
  Index offset = 0;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) offset += starts[axis] * strides[axis];
  const Index size = size_of(step.dtype);
  const auto address = reinterpret_cast<Index>(step.attributes.resource.get()) + offset * size;
  return tasks.run(HostCopy{address, size, span_of(lengths), strides}, inputs, output_bytes,
                   {.rank = manager_rank});
}

Tile tile_host_data(TaskBuilder& tasks, Index tile) {
  Tile copy = copy_with_host(tasks, tile, {}, tasks.step().bytes_of(tile));
  if (tasks.step().grid.tile_count() > 1) tasks.move_to(copy, tasks.owner_of(tile));
  return copy;
}

Tile tile_delivery(TaskBuilder& tasks, Index tile) {
  return copy_with_host(tasks, tile, {tasks.input(0, tile)}, 0);
}

const Op host_data_op{"array", OpKind::compute, tile_host_data};
const Op deliver_op{"read", OpKind::compute, tile_delivery};

}  // namespace

Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype) {
  if (dtype == DType::object) refuse("from_bytes: make an object with from_object");
  const Index needed = element_count(shape) * size_of(dtype);
  if (std::ssize(bytes) != needed) {
    refuse("array: shape {} holds {} elements of {}, but {} were given", to_string(shape),
           element_count(shape), name_of(dtype),
           static_cast<double>(bytes.size()) / static_cast<double>(size_of(dtype)));
  }
  const auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  return make_node({&host_data_op, dtype, default_grid(shape), {.resource{copy, copy->data()}}});
}

Tensor deliver(Tensor x, std::shared_ptr<void> destination) {
  Step step{&deliver_op, x.dtype(), grid_of(x), {.resource = std::move(destination)}};
  return make_node(std::move(step), std::move(x));
}

}  // namespace tegula
