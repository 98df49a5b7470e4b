#include "ops/bundle.hpp"

#include "base/axes.hpp"
#include "graph/build.hpp"
#include "kernels/host_copy.hpp"

namespace tegula {
namespace {

struct PackedPart {
  DType dtype;
  WordSpan shape;
  WordSpan tile;

  auto fields() { return std::tie(dtype, shape, tile); }
};

/// A task of its own, which takes over the buffer where it can, gives the part what an ordinary
/// value has: its tiles lie with their owners, and a demand for it sees them finish or fail.
Tile tile_part(TaskBuilder& tasks, Index tile) {
  const Tile source = tasks.input(0, tasks.step().unpacked<Index>() + tile);
  return tasks.run(Duplicate{false}, {source}, source.bytes(), {.reuse = 0});
}

Index part_reads(const StepView& view, std::size_t /*operand*/, Index tile) {
  const Index own = tile - view.step().unpacked<Index>();
  return own >= 0 && own < view.step().grid.tile_count() ? 1 : 0;
}

const Op part_op{"part", OpKind::compute, tile_part, part_reads};

/// Whole copies of `layout`, one below the other, so that its tiles keep their numbers and owners.
Grid grid_with_room(const Grid& layout, Index tiles) {
  if (layout.ndim() == 0) return {{tiles}, {1}};
  Shape shape = layout.tile();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] *= layout.counts()[axis];
  shape[0] *= ceil_div(tiles, layout.tile_count());
  return {std::move(shape), layout.tile()};
}

}  // namespace

std::vector<Tensor> make_bundle(const Op& op, const Grid& layout, const std::vector<Part>& parts,
                                Words attributes, std::vector<Tensor> inputs) {
  // The parts follow the op's own attributes, and the last word says where they start.
  const Index first_word = std::ssize(attributes);
  Index tiles = 0;
  for (const Part& part : parts) {
    pack(attributes, PackedPart{part.dtype, part.grid.shape(), part.grid.tile()});
    tiles += part.grid.tile_count();
  }
  attributes.push_back(first_word);

  // As an object it is opaque to the passes.
  const Tensor bundle =
      make_node({&op, DType::object, grid_with_room(layout, tiles), {std::move(attributes)}},
                std::move(inputs));
  std::vector<Tensor> values;
  Index start = 0;
  for (const Part& part : parts) {
    values.push_back(make_node({&part_op, part.dtype, part.grid, {packed(start)}}, bundle));
    start += part.grid.tile_count();
  }
  return values;
}

Bundle::Bundle(TaskBuilder& tasks, Index tile)
    : delivery_(tasks, tile), padded_count_(tasks.step().grid.tile_count()) {
  WordSpan words = tasks.step().attributes.words;
  words = words.first(words.size() - 1).subspan(static_cast<std::size_t>(words.back()));
  while (!words.empty()) {
    const auto [dtype, shape, cuts] = take<PackedPart>(words);
    if (tile >= starts_.back()) wanted_tile_ = tile - starts_.back();
    parts_.push_back({dtype, {{shape.begin(), shape.end()}, {cuts.begin(), cuts.end()}}});
    starts_.push_back(starts_.back() + parts_.back().grid.tile_count());
  }
}

void Bundle::deliver(std::size_t part, Index tile, Tile made) {
  const Index number = starts_[part] + tile;
  delivery_.deliver(number, std::move(made));
  if (number + 1 < starts_.back()) return;
  // The bundle lets go of its operands only once it is whole.
  for (Index unused = number + 1; unused < padded_count_; ++unused) delivery_.deliver(unused, {});
}

}  // namespace tegula
