#include "ops/files/strips.hpp"

namespace tegula {
namespace {

Grid strips_of(const Shape& shape, Index elements, bool whole_rows) {
  Shape tile(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const bool stays_whole = whole_rows && axis + 1 == shape.size();
    tile[axis] = stays_whole ? shape[axis] : std::clamp<Index>(elements, 1, shape[axis]);
    elements /= shape[axis];
  }
  return {shape, tile};
}

}  // namespace

Grid strips_for(const Grid& grid, bool whole_rows) {
  const Shape& shape = grid.shape();
  if (grid.elements() == 0) return {shape, shape};
  if (strips_of(shape, grid.elements_of(0), whole_rows) == grid) return grid;
  const Index band = grid.elements() / shape[0] * grid.tile()[0];
  return strips_of(shape, std::min(band, usual_tile_elements), whole_rows);
}

Tile make_in_order(TaskBuilder& tasks, Index tile, Tile (*make_next)(TaskBuilder&, StripChain&)) {
  auto& chain = tasks.state<StripChain>();
  while (true) {
    Tile strip = make_next(tasks, chain);
    chain.elements_before += tasks.step().grid.elements_of(chain.next);
    if (chain.next++ == tile) return strip;
    tasks.set_output(chain.next - 1, std::move(strip));
  }
}

}  // namespace tegula
