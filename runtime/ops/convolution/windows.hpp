#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include <tegula/tensor.hpp>

#include "base/grid.hpp"
#include "kernels/convolution.hpp"

// What convolution and pooling share: their windows' shape rule, their results' cuts, and which
// tiles of the input and the output meet.

namespace tegula {

/// Along rows and columns. A signal of one axis is an image of one row.
struct Slides {
  Slide rows{};
  Slide columns{};

  auto fields() { return std::tie(rows, columns); }
};

/// The arguments as the user gave them.
struct WindowArguments {
  std::string_view op;
  Index axes;
  std::vector<Index> kernel_size;
  std::vector<Index> stride;
  std::vector<Index> padding;
  std::vector<Index> dilation;
  bool ceil_mode = false;
};

/// Refuses an `x` that has not `axes` spatial axes after its channels, or is empty along one.
void require_spatial_axes(std::string_view op, const Tensor& x, Index axes);

/// Refuses lists of a wrong length, and numbers out of range.
Slides slides_of(const WindowArguments& arguments);

/// `input` with the spatial lengths of the result. Refuses a window that does not fit.
Shape slid_shape(const WindowArguments& arguments, const Slides& slides, Shape input);

/// The cuts for a result of `shape`: those of `input` along the batch axis, or a refinement of them
/// where a tile would be too large, and at most `channels` channels a tile.
Grid slid_grid(const Grid& input, const Shape& shape, Index channels);

/// `x`, cut along its first `axes` axes as `grid` is.
Tensor cut_like(Tensor x, const Grid& grid, std::size_t axes);

/// The same tiles with four axes.
Grid as_images(const Grid& grid);

inline Interval interval_of(const Grid& grid, std::size_t axis, Index coord) {
  const Index start = grid.start(axis, coord);
  return {start, start + grid.length(axis, coord)};
}

/// The coordinates along `axis` of the tiles that end after `positions` starts, and start before it
/// ends.
Interval tiles_over(const Grid& grid, std::size_t axis, Interval positions);

/// A tile of the input and one of the output that a window joins, by their last two coordinates.
struct Meeting {
  std::array<Index, 2> input;
  std::array<Index, 2> output;
  Passage rows;
  Passage columns;
};

/// The grids of an op's input and output, with four axes each.
struct WindowGrids {
  Slides slides;
  Grid input;
  Grid output;

  /// The meetings of one tile, which belongs to the input or else to the output.
  std::vector<Meeting> meetings(bool of_input, Index row, Index column) const;
};

}  // namespace tegula
