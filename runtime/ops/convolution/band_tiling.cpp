#include "ops/convolution/band_tiling.hpp"

#include "graph/task_builder.hpp"

namespace tegula {
namespace {

/// A signal is an image of one row.
Grid as_bands(const Grid& grid) {
  if (grid.ndim() == 4) return grid;
  const auto with_row = [](const Shape& axes) { return Shape{axes[0], 1, axes[1], axes[2]}; };
  return {with_row(grid.shape()), with_row(grid.tile())};
}

/// The bands of a step and of its first operand. The attributes start with the slides.
struct Bands {
  explicit Bands(const StepView& view)
      : slides(view.step().unpacked<Slides>()),
        input(as_bands(view.operand(0).grid)),
        output(as_bands(view.step().grid)) {}

  /// Adds to `inputs` the bands that the windows of a tile reach.
  BandWindows read(TaskBuilder& tasks, Index tile, Tiles& inputs) const {
    const Coords at = output.coords_of(tile);
    const Interval rows = interval_of(output, 1, at[1]);
    const Interval bands = tiles_over(input, 1, slides.rows.inputs_of(rows));
    for (Index band = bands.start; band < bands.end; ++band) {
      inputs.push_back(tasks.input(0, input.index_of({at[0], band, 0, 0})));
    }
    const Interval spanned{input.start(1, bands.start),
                           std::min(input.start(1, bands.end), input.shape()[1])};
    return {output.length(0, at[0]),
            {slides.rows, spanned, rows},
            {slides.columns, {0, input.shape()[2]}, {0, output.shape()[2]}},
            input.shape()[3]};
  }

  Index reads_of(Index tile) const {
    const Interval rows = interval_of(input, 1, input.coords_of(tile)[1]);
    return tiles_over(output, 1, slides.rows.outputs_of(rows)).size();
  }

  Slides slides;
  Grid input;
  Grid output;
};

/// An addend is cut as the result is, and packed filters are one tile.
bool is_cut_as_result(const StepView& view, std::size_t operand) {
  return view.operand(operand).grid.ndim() > 1;
}

Index count_reads(const StepView& view, std::size_t operand, Index tile) {
  if (operand == 0) return Bands(view).reads_of(tile);
  return is_cut_as_result(view, operand) ? 1 : view.step().grid.tile_count();
}

Tile tile_convolution(TaskBuilder& tasks, Index tile) {
  const auto how = tasks.step().unpacked<BandConvolution>();
  // The images first, since most of the work that leads up to this task is theirs.
  Tiles bands;
  const ConvolveBands task{Bands(tasks).read(tasks, tile, bands), how.method,
                           tasks.step().grid.shape().back(), how.groups, how.epilogue};
  Tiles inputs;
  for (std::size_t operand = 1; operand < tasks.operand_count(); ++operand) {
    inputs.push_back(tasks.input(operand, is_cut_as_result(tasks, operand) ? tile : 0));
  }
  std::move(bands.begin(), bands.end(), std::back_inserter(inputs));
  const Index terms = task.windows.taps() * task.windows.channels / how.groups;
  const double flops =
      2 * static_cast<double>(tasks.step().grid.elements_of(tile)) * static_cast<double>(terms);
  return tasks.run(task, inputs, tasks.step().bytes_of(tile),
                   {.flops = flops, .scratch = scratch_of(task)});
}

Tile tile_pooling(TaskBuilder& tasks, Index tile) {
  Tiles bands;
  const PoolBands task{Bands(tasks).read(tasks, tile, bands),
                       tasks.step().unpacked<BandPooling>().how};
  const auto flops = static_cast<double>(tasks.step().grid.elements_of(tile) * task.windows.taps());
  return tasks.run(task, bands, tasks.step().bytes_of(tile),
                   {.flops = flops, .scratch = scratch_of(task)});
}

Tile tile_packing(TaskBuilder& tasks, Index /*tile*/) {
  Tiles inputs;
  for (std::size_t operand = 0; operand < tasks.operand_count(); ++operand) {
    inputs.push_back(tasks.input(operand, 0));
  }
  return tasks.run(tasks.step().unpacked<PackFilters>(), inputs, tasks.step().bytes());
}

template <bool ToLast>
Tile tile_move(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Coords lengths = step.grid.lengths_of(tile);
  const Index channels = ToLast ? lengths.back() : lengths[1];
  const Index positions = step.grid.elements_of(tile) / (lengths[0] * channels);
  const TransposeSamples task{size_of(step.dtype), lengths[0], ToLast ? positions : channels,
                              ToLast ? channels : positions};
  return tasks.run(task, {tasks.input(0, tile)}, step.bytes_of(tile));
}

const Op convolve_op{"band_convolution", OpKind::compute, tile_convolution, count_reads};
const Op pool_op{"band_pool", OpKind::compute, tile_pooling, count_reads};
const Op pack_op{"pack_filters", OpKind::compute, tile_packing};
const Op last_op{"channels_last", OpKind::compute, tile_move<true>};
const Op first_op{"channels_first", OpKind::compute, tile_move<false>};

}  // namespace

const Op& band_convolution_op() { return convolve_op; }
const Op& band_pooling_op() { return pool_op; }
const Op& pack_filters_op() { return pack_op; }
const Op& channels_last_op() { return last_op; }
const Op& channels_first_op() { return first_op; }

}  // namespace tegula
