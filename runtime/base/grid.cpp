#include "base/grid.hpp"

#include "base/axes.hpp"
#include "base/fail.hpp"

namespace tegula {

Grid::Grid(Shape shape, Shape tile)
    : shape_(std::move(shape)),
      tile_(std::move(tile)),
      counts_(shape_.size()),
      elements_(element_count(shape_)) {
  ensure(tile_.size() == shape_.size(), "a tile has its tensor's axes");
  for (std::size_t axis = 0; axis < ndim(); ++axis) {
    tile_[axis] = std::max<Index>(1, std::min(tile_[axis], shape_[axis]));
    counts_[axis] = std::max<Index>(1, ceil_div(shape_[axis], tile_[axis]));
    tile_count_ *= counts_[axis];
  }
}

Coords Grid::coords_of(Index tile) const {
  Coords coords(ndim());
  for (std::size_t axis = ndim(); axis-- > 1;) {
    coords[axis] = tile % counts_[axis];
    tile /= counts_[axis];
  }
  if (ndim() > 0) coords[0] = tile;
  return coords;
}

Index Grid::index_of(const Coords& coords) const {
  Index tile = 0;
  for (std::size_t axis = 0; axis < ndim(); ++axis) tile = tile * counts_[axis] + coords[axis];
  return tile;
}

Coords Grid::starts_of(Index tile) const {
  Coords starts = coords_of(tile);
  for (std::size_t axis = 0; axis < ndim(); ++axis) starts[axis] = start(axis, starts[axis]);
  return starts;
}

Coords Grid::lengths_of(Index tile) const {
  Coords lengths = coords_of(tile);
  for (std::size_t axis = 0; axis < ndim(); ++axis) lengths[axis] = length(axis, lengths[axis]);
  return lengths;
}

Index Grid::elements_of(Index tile) const {
  Index count = 1;
  for (const Index length : lengths_of(tile)) count *= length;
  return count;
}

Index even_cut(Index length, Index aim) {
  if (length <= aim) return std::max<Index>(length, 1);
  const Index cut = ceil_div(length, round_up(ceil_div(length, aim), 2));
  constexpr Index vector_width = 16;
  return cut >= 16 * vector_width ? round_up(cut, vector_width) : cut;
}

TileSizes tile_sizes_on(DeviceKind device) {
  // One task has to fill a whole GPU. The cards that need OpenCL tend to have less memory.
  const Index side = device == DeviceKind::cuda ? 4096 : device == DeviceKind::opencl ? 2048 : 1024;
  return {side, side * side, 2 * side * side};
}

Shape choose_tile(const Shape& shape, std::optional<Index> tile_option, DeviceKind device) {
  const TileSizes sizes = tile_sizes_on(device);
  Shape tile = shape;
  if (element_count(shape) == 0) return tile;
  const std::size_t ndim = shape.size();
  Index elements = 1;
  for (std::size_t axis = ndim; axis-- > 0;) {
    Index aim = std::max<Index>(1, sizes.usual / elements);
    // A short second-last axis leaves room for longer rows.
    if (axis + 1 == ndim && ndim > 1) aim /= std::min(shape[axis - 1], sizes.side);
    tile[axis] = tile_option && axis + 2 >= ndim ? std::min(*tile_option, shape[axis])
                                                 : even_cut(shape[axis], aim);
    elements *= tile[axis];
  }
  return tile;
}

}  // namespace tegula
