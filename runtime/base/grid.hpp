#pragma once

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <optional>
#include <span>

#include <tegula/enums.hpp>
#include <tegula/shape.hpp>

#include "base/ids.hpp"

namespace tegula {

/// One number per axis, kept off the heap for the usual tensors.
using Coords = boost::container::small_vector<Index, 6>;

inline std::span<const Index> span_of(const Coords& coords) {
  return {coords.data(), coords.size()};
}

/// How a shape is cut into tiles: evenly, but for a shorter last tile along each axis.
/// Tiles are numbered in row-major order, and each is dense and row-major inside.
/// An empty axis has one empty tile, so every grid has at least one tile.
class Grid {
 public:
  Grid() = default;
  /// A tile length is clamped to lie between 1 and the axis's length.
  Grid(Shape shape, Shape tile);

  const Shape& shape() const { return shape_; }
  const Shape& tile() const { return tile_; }
  /// Tiles along each axis.
  const Shape& counts() const { return counts_; }
  std::size_t ndim() const { return shape_.size(); }
  Index elements() const { return elements_; }
  Index tile_count() const { return tile_count_; }

  Coords coords_of(Index tile) const;
  Index index_of(const Coords& coords) const;
  /// Where the tile at position `coord` along `axis` starts, and how long it is.
  Index start(std::size_t axis, Index coord) const { return coord * tile_[axis]; }
  Index length(std::size_t axis, Index coord) const {
    return std::min(tile_[axis], shape_[axis] - start(axis, coord));
  }
  Coords starts_of(Index tile) const;
  Coords lengths_of(Index tile) const;
  Index elements_of(Index tile) const;

  bool operator==(const Grid& other) const {
    return shape_ == other.shape_ && tile_ == other.tile_;
  }

 private:
  Shape shape_;
  Shape tile_;
  Shape counts_;
  Index elements_ = 1;
  Index tile_count_ = 1;
};

/// On the CPU, a tile that Tegula chooses aims at this many elements, and one that an op derives
/// from its operands' tiles should stay within `most_tile_elements`.
constexpr Index usual_tile_elements = Index{1} << 20;
constexpr Index most_tile_elements = 2 * usual_tile_elements;

/// The same for any kind of device.
struct TileSizes {
  Index side;  ///< Of a square tile of the usual size.
  Index usual;
  Index most;
};
TileSizes tile_sizes_on(DeviceKind device);

/// A length near `aim` that cuts `length` into equal parts, an even number of them if several.
Index even_cut(Index length, Index aim);

/// The tile shape for a new value, from its shape, the `--tile` option and the device kind alone.
Shape choose_tile(const Shape& shape, std::optional<Index> tile_option,
                  DeviceKind device = DeviceKind::cpu);

}  // namespace tegula
