#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <tegula/tensor.hpp>

#include "base/grid.hpp"

// What the ops that move elements about share: checks of their arguments, and their results' cuts.

namespace tegula {

/// Refuses an object, and a tensor of fewer than `least_axes`.
void require_elements(std::string_view op, const Tensor& x, Index least_axes = 0);

/// Counts negative axes from the end, and refuses one that is out of range or given twice.
std::vector<std::size_t> distinct_axes(std::string_view op, const std::vector<Index>& axes,
                                       std::size_t ndim);

/// Whether a tile stays within `--tile` and `TileSizes::most`.
bool within_tile_limits(const Grid& grid);

/// The grid with the tile that follows from an operand's, unless that is too large, or far smaller
/// than both the default and `operand_tile_elements`. Then the default grid.
Grid derived_grid(const Shape& shape, const Shape& tile,
                  std::optional<Index> operand_tile_elements = {});

/// The number of the tile that differs from `coords` along `axis` alone, where it is at `coord`.
inline Index tile_at(const Grid& grid, Coords coords, std::size_t axis, Index coord) {
  coords[axis] = coord;
  return grid.index_of(coords);
}

}  // namespace tegula
