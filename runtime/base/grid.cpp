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

Shape choose_tile(const Shape& shape, std::optional<Index> tile_option) {
  constexpr Index square_side = 1024;
  Shape tile = shape;
  if (element_count(shape) == 0) return tile;
  const std::size_t ndim = shape.size();
  Index elements = 1;
  for (std::size_t axis = ndim; axis-- > 0;) {
    Index aim = std::max<Index>(1, usual_tile_elements / elements);
    // A short second-last axis leaves room for longer rows.
    if (axis + 1 == ndim && ndim > 1) aim /= std::min(shape[axis - 1], square_side);
    tile[axis] = tile_option && axis + 2 >= ndim ? std::min(*tile_option, shape[axis])
                                                 : even_cut(shape[axis], aim);
    elements *= tile[axis];
  }
  return tile;
}

}  // namespace tegula
