#include "ops/convolution/windows.hpp"

#include <limits>

#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

/// Keeps all arithmetic on positions far from overflow.
constexpr Index largest_argument = std::numeric_limits<std::int32_t>::max();

/// The numbers for rows and for columns.
std::array<Index, 2> per_axis(const WindowArguments& arguments, std::string_view name,
                              const std::vector<Index>& given, Index least) {
  if (given.size() != 1 && std::ssize(given) != arguments.axes) {
    refuse("{}: {} takes one number{}, not {}", arguments.op, name,
           arguments.axes == 1 ? "" : " or two", to_string(given));
  }
  for (const Index number : given) {
    if (number >= least && number <= largest_argument) continue;
    refuse("{}: {} must be from {} to {}, not {}", arguments.op, name, least, largest_argument,
           number);
  }
  return {arguments.axes == 1 ? least : given.front(), given.back()};
}

/// At most `most`, and a divisor of the tile's length unless that would give slivers.
Index finer_cut(const Grid& grid, Index most) {
  const Index length = grid.tile()[0];
  for (Index cut = most; grid.counts()[0] > 1 && 4 * cut > most; --cut) {
    if (length % cut == 0) return cut;
  }
  return even_cut(grid.shape()[0], most);
}

}  // namespace

void require_spatial_axes(std::string_view op, const Tensor& x, Index axes) {
  require_elements(op, x);
  const std::string_view names = axes == 1 ? "length" : "height, width";
  if (x.ndim() != axes + 1 && x.ndim() != axes + 2) {
    refuse("{}: the input must be (batch, channels, {}) or (channels, {}), not of shape {}", op,
           names, names, to_string(x.shape()));
  }
  if (x.shape(-1) == 0 || x.shape(-axes) == 0) {
    refuse("{}: the input of shape {} has no positions", op, to_string(x.shape()));
  }
}

Slides slides_of(const WindowArguments& arguments) {
  const auto taps = per_axis(arguments, "kernel_size", arguments.kernel_size, 1);
  const auto stride = per_axis(arguments, "stride", arguments.stride, 1);
  const auto padding = per_axis(arguments, "padding", arguments.padding, 0);
  const auto dilation = per_axis(arguments, "dilation", arguments.dilation, 1);
  if (taps[0] * taps[1] > largest_argument) {
    refuse("{}: kernel_size {} is too large", arguments.op, to_string(arguments.kernel_size));
  }
  return {{taps[0], stride[0], padding[0], dilation[0]},
          {taps[1], stride[1], padding[1], dilation[1]}};
}

Shape slid_shape(const WindowArguments& arguments, const Slides& slides, Shape input) {
  const Shape given = input;
  const auto slide_along = [&](const Slide& slide, Index& length) {
    const Index reach = slide.inputs_of({0, 1}).size();
    const Index room =
        length + 2 * slide.padding - reach + (arguments.ceil_mode ? slide.stride - 1 : 0);
    if (room < 0) {
      refuse("{}: a window that spans {} does not fit length {} with padding {}, in shape {}",
             arguments.op, reach, length, slide.padding, to_string(given));
    }
    // A window may hang over the end, but not start there.
    const Index last = room / slide.stride;
    length = arguments.ceil_mode && slide.input_at(last, 0) >= length ? last : last + 1;
  };
  if (arguments.axes == 2) slide_along(slides.rows, input[input.size() - 2]);
  slide_along(slides.columns, input.back());
  return input;
}

Grid slid_grid(const Grid& input, const Shape& shape, Index channels) {
  Shape tile = shape;
  tile[0] = input.tile()[0];
  tile[1] = channels;
  if (const std::optional<Index> side = tile_option()) {
    for (auto length = tile.end() - 2; length != tile.end(); ++length) {
      *length = std::min(*length, *side);
    }
  }
  if (element_count(tile) <= tile_sizes().most) return {shape, tile};
  // Samples part for free. Spatial cuts cost a little at their edges, and channel cuts most.
  const auto room_along = [&tile](std::size_t axis) {
    return std::max<Index>(1, tile_sizes().usual / (element_count(tile) / tile[axis]));
  };
  tile[0] = finer_cut(input, room_along(0));
  for (std::size_t turn = 2; turn <= tile.size(); ++turn) {
    const std::size_t axis = turn < tile.size() ? turn : 1;
    if (element_count(tile) > tile_sizes().most)
      tile[axis] = even_cut(tile[axis], room_along(axis));
  }
  return {shape, tile};
}

Tensor cut_like(Tensor x, const Grid& grid, std::size_t axes) {
  Shape tile = grid_of(x).tile();
  std::copy_n(grid.tile().begin(), axes, tile.begin());
  return retile(std::move(x), tile);
}

Grid as_images(const Grid& grid) {
  if (grid.ndim() == 4) return grid;
  const auto with_row = [](const Shape& axes) { return Shape{axes[0], axes[1], 1, axes[2]}; };
  return {with_row(grid.shape()), with_row(grid.tile())};
}

Interval tiles_over(const Grid& grid, std::size_t axis, Interval positions) {
  const Interval own = positions.within({0, grid.shape()[axis]});
  if (own.start >= grid.shape()[axis] || own.end <= 0) return {};
  return {own.start / grid.tile()[axis], ceil_div(own.end, grid.tile()[axis])};
}

std::vector<Meeting> WindowGrids::meetings(bool of_input, Index row, Index column) const {
  const auto others = [&](std::size_t axis, const Slide& slide, Index coord) {
    return of_input ? tiles_over(output, axis, slide.outputs_of(interval_of(input, axis, coord)))
                    : tiles_over(input, axis, slide.inputs_of(interval_of(output, axis, coord)));
  };
  const Interval rows = others(2, slides.rows, row);
  const Interval columns = others(3, slides.columns, column);
  std::vector<Meeting> all;
  for (Index i = rows.start; i < rows.end; ++i) {
    for (Index j = columns.start; j < columns.end; ++j) {
      std::array<Index, 2> from{i, j};
      std::array<Index, 2> to{row, column};
      if (of_input) std::swap(from, to);
      all.push_back(
          {from,
           to,
           {slides.rows, interval_of(input, 2, from[0]), interval_of(output, 2, to[0])},
           {slides.columns, interval_of(input, 3, from[1]), interval_of(output, 3, to[1])}});
    }
  }
  return all;
}

}  // namespace tegula
