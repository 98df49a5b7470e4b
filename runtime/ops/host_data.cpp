#include "ops/host_data.hpp"

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/host_copy.hpp"

namespace tegula {
namespace {

struct HostBlocks {
  std::vector<HostBlock> blocks;
  std::shared_ptr<const void> owner;
};

/// Calls `emit(copy, rank)` for each block that overlaps the tile.
void for_each_overlap(const Step& step, Index tile, bool to_host, const auto& emit) {
  const Coords starts = step.grid.starts_of(tile);
  const Coords tile_lengths = step.grid.lengths_of(tile);
  const Shape tile_strides = strides_of({tile_lengths.begin(), tile_lengths.end()});
  const Index size = size_of(step.dtype);
  for (const HostBlock& block :
       static_cast<const HostBlocks*>(step.attributes.resource.get())->blocks) {
    const Shape strides = strides_of(block.shape);
    Coords lengths(starts.size());
    HostCopy copy{to_host, size, span_of(lengths), block.address, strides, 0, tile_strides};
    bool overlaps = true;
    for (std::size_t axis = 0; axis < starts.size(); ++axis) {
      const Index first = std::max(starts[axis], block.start[axis]);
      lengths[axis] =
          std::min(starts[axis] + tile_lengths[axis], block.start[axis] + block.shape[axis]) -
          first;
      overlaps = overlaps && lengths[axis] > 0;
      copy.address += (first - block.start[axis]) * strides[axis] * size;
      copy.tile_offset += (first - starts[axis]) * tile_strides[axis];
    }
    if (overlaps) emit(copy, block.rank);
  }
}

/// For a tile that no block overlaps.
Tile empty_tile(TaskBuilder& tasks, const Tiles& inputs) {
  const Shape none{0};
  return tasks.run(HostCopy{!inputs.empty(), 1, none, 0, none, 0, none}, inputs, 0,
                   {.follow_inputs = true});
}

/// The tile visits each rank that has a part of it.
Tile tile_gathered(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  Tiles so_far;
  for_each_overlap(step, tile, false, [&](const HostCopy& copy, Rank rank) {
    so_far.assign(1, tasks.run(copy, so_far, step.bytes_of(tile),
                               {.rank = rank, .reuse = so_far.empty() ? -1 : 0}));
  });
  if (so_far.empty()) return empty_tile(tasks, {});
  if (step.grid.tile_count() > 1) tasks.move_to(so_far[0], tasks.owner_of(tile));
  return so_far[0];
}

Tile tile_scattered(TaskBuilder& tasks, Index tile) {
  const Tiles source{tasks.input(0, tile)};
  Tile done;
  for_each_overlap(tasks.step(), tile, true, [&](const HostCopy& copy, Rank rank) {
    done = tasks.run(copy, source, 0, {.rank = rank});
  });
  // A read of nothing still has to wait, and to hear of a failure.
  return done ? done : empty_tile(tasks, source);
}

Tile tile_object(TaskBuilder& tasks, Index /*tile*/) {
  const auto* bytes =
      static_cast<const std::vector<std::byte>*>(tasks.step().attributes.resource.get());
  const HostObject copy{reinterpret_cast<Index>(bytes)};
  if (tasks.operand_count() > 0)
    return tasks.run(copy, {tasks.input(0, 0)}, 0, {.rank = manager_rank});
  return tasks.run(copy, {}, std::ssize(*bytes), {.rank = manager_rank, .makes_object = true});
}

const Op gather_op{"array", OpKind::compute, tile_gathered};
const Op scatter_op{"read", OpKind::compute, tile_scattered};
const Op object_op{"object", OpKind::compute, tile_object};

HostBlock whole_array(const void* data, const Shape& shape) {
  return {manager_rank, reinterpret_cast<Index>(data), Shape(shape.size()), shape};
}

Attributes holding(std::vector<HostBlock> blocks, std::shared_ptr<const void> owner) {
  return {.resource =
              std::make_shared<HostBlocks>(HostBlocks{std::move(blocks), std::move(owner)})};
}

}  // namespace

Tensor gather_blocks(const Shape& shape, DType dtype, std::vector<HostBlock> blocks,
                     std::shared_ptr<const void> owner) {
  return make_node(
      {&gather_op, dtype, default_grid(shape), holding(std::move(blocks), std::move(owner))});
}

const std::byte* elements_on_host(const Tensor& x) {
  const Step& step = step_of(x);
  if (step.op != &gather_op) return nullptr;
  const auto& [blocks, owner] = *static_cast<const HostBlocks*>(step.attributes.resource.get());
  if (blocks.size() != 1 || blocks[0].rank != manager_rank || !owner) return nullptr;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): tasks carry addresses as numbers.
  return reinterpret_cast<const std::byte*>(blocks[0].address);
}

Tensor scatter_blocks(Tensor x, std::vector<HostBlock> blocks, std::shared_ptr<const void> owner) {
  if (x.dtype() == DType::object) refuse("read: the tensor holds an object; use to_object");
  Step step{&scatter_op, x.dtype(), grid_of(x), holding(std::move(blocks), std::move(owner))};
  return make_node(std::move(step), std::move(x));
}

Tensor deliver(Tensor x, std::shared_ptr<void> destination) {
  HostBlock block = whole_array(destination.get(), x.shape());
  return scatter_blocks(std::move(x), {std::move(block)}, std::move(destination));
}

Tensor deliver_object(Tensor x, std::shared_ptr<std::vector<std::byte>> destination) {
  if (x.dtype() != DType::object) refuse("to_object: the tensor holds {}", name_of(x.dtype()));
  return make_node({&object_op, DType::object, {}, {.resource = std::move(destination)}},
                   std::move(x));
}

Tensor from_bytes(std::span<const std::byte> bytes, const Shape& shape, DType dtype) {
  auto copy = std::make_shared<std::vector<std::byte>>(bytes.begin(), bytes.end());
  if (dtype == DType::object) {
    if (!shape.empty()) refuse("array: an object has the shape (), not {}", to_string(shape));
    return make_node({&object_op, dtype, {}, {.resource = std::move(copy)}});
  }
  if (std::ssize(bytes) != element_count(shape) * size_of(dtype)) {
    refuse("array: shape {} holds {} elements of {}, but {} were given", to_string(shape),
           element_count(shape), name_of(dtype),
           static_cast<double>(bytes.size()) / static_cast<double>(size_of(dtype)));
  }
  HostBlock block = whole_array(copy->data(), shape);
  return gather_blocks(shape, dtype, {std::move(block)}, std::move(copy));
}

}  // namespace tegula
