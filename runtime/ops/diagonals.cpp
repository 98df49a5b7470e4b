#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "kernels/generators.hpp"
#include "ops/assembly.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

/// Past every diagonal, with room to add a position.
constexpr Index far_diagonal = Index{1} << 60;

Index clipped(Index diagonal) { return std::clamp(diagonal, -far_diagonal, far_diagonal); }

/// The diagonals, by column minus row, that keep their elements.
struct Band {
  Index lowest;
  Index highest;

  auto fields() { return std::tie(lowest, highest); }
};

/// The step's band, counted from the corner of one tile.
KeepBand band_in(const Step& step, Index tile) {
  const auto band = step.unpacked<Band>();
  const Coords starts = step.grid.starts_of(tile);
  const Coords lengths = step.grid.lengths_of(tile);
  const std::size_t rows = starts.size() - 2;
  const Index corner = starts.back() - starts[rows];
  return {size_of(step.dtype), lengths[rows], lengths.back(), band.lowest - corner,
          band.highest - corner};
}

bool misses_tile(const KeepBand& band) {
  return band.lowest >= band.columns || band.highest <= -band.rows;
}

Tile tile_band(TaskBuilder& tasks, Index tile) {
  const KeepBand band = band_in(tasks.step(), tile);
  const Index bytes = tasks.step().bytes_of(tile);
  if (misses_tile(band)) return tasks.run(WholeRamp{band.element_size, 0, 0}, {}, bytes);
  if (band.lowest <= 1 - band.rows && band.highest >= band.columns - 1) return tasks.input(0, tile);
  return tasks.run(band, {tasks.input(0, tile)}, bytes, {.reuse = 0});
}

Index band_reads(const StepView& view, std::size_t /*operand*/, Index tile) {
  return misses_tile(band_in(view.step(), tile)) ? 0 : 1;
}

/// Where a diagonal starts.
struct Corner {
  Index row;
  Index column;

  auto fields() { return std::tie(row, column); }
};

/// The positions along a diagonal from `first` up to `end`.
struct Crossing {
  Index first;
  Index end;
};

Crossing crossing_of(const Grid& grid, Index tile, Corner corner) {
  const Coords starts = grid.starts_of(tile);
  const Coords lengths = grid.lengths_of(tile);
  const std::size_t rows = starts.size() - 2;
  const Index down = starts[rows] - corner.row;
  const Index across = starts.back() - corner.column;
  return {std::max(down, across), std::min(down + lengths[rows], across + lengths.back())};
}

/// The result shares its earlier axes' cuts with its input.
Tile tile_diagonal(TaskBuilder& tasks, Index tile) {
  const Grid& grid = tasks.step().grid;
  const Grid& from = tasks.operand(0).grid;
  const auto corner = tasks.step().unpacked<Corner>();
  const std::size_t rows = grid.ndim() - 1;
  const Index first = grid.starts_of(tile).back();
  Coords lengths = grid.lengths_of(tile);
  const Index end = first + lengths.back();
  const Coords target_strides = dense_strides(lengths);
  Coords coords = grid.coords_of(tile);
  coords.push_back(0);
  Assembly<CopyPieces> assembly(tasks, tile);
  for (Index position = first; position < end; position += lengths.back()) {
    const Index row = corner.row + position;
    const Index column = corner.column + position;
    coords[rows] = row / from.tile()[rows];
    coords.back() = column / from.tile().back();
    const Index source = from.index_of(coords);
    lengths.back() = std::min(end, crossing_of(from, source, corner).end) - position;
    Coords strides = dense_strides(from.lengths_of(source));
    strides.pop_back();
    const Index offset = row % from.tile()[rows] * strides.back() + column % from.tile().back();
    ++strides.back();
    const Coords dense = dense_strides(lengths);
    Tile part =
        extract(tasks, tasks.input(0, source), offset, strides, lengths, {.follow_inputs = true});
    assembly.add(std::move(part), Piece{0, span_of(dense), position - first,
                                        span_of(target_strides), span_of(lengths)});
  }
  return assembly.finish();
}

Index diagonal_reads(const StepView& view, std::size_t operand, Index tile) {
  const auto [first, end] =
      crossing_of(view.operand(operand).grid, tile, view.step().unpacked<Corner>());
  const Index cut = view.step().grid.tile().back();
  return first < end ? (end - 1) / cut - first / cut + 1 : 0;
}

const Op band_op{"band", OpKind::cheap, tile_band, band_reads};
const Op diagonal_op{"diagonal", OpKind::cheap, tile_diagonal, diagonal_reads};

Tensor keep_band(std::string_view op, Tensor x, Index lowest, Index highest) {
  require_elements(op, x, 2);
  Step step{&band_op, x.dtype(), grid_of(x), {packed(Band{clipped(lowest), clipped(highest)})}};
  return make_node(std::move(step), std::move(x));
}

}  // namespace

Tensor tril(Tensor x, BandOptions options) {
  const Call call("tril", x, options.k);
  return call.returns(keep_band("tril", std::move(x), -far_diagonal, options.k));
}

Tensor triu(Tensor x, BandOptions options) {
  const Call call("triu", x, options.k);
  return call.returns(keep_band("triu", std::move(x), options.k, far_diagonal));
}

Tensor eye(Index rows, const EyeOptions& options) {
  const Call call("eye", rows, options.columns, options.k, options.dtype);
  const Shape shape{rows, options.columns.value_or(rows)};
  if (shape[0] < 0 || shape[1] < 0) refuse("eye: shape {} has a negative length", to_string(shape));
  return call.returns(keep_band("eye", ones(shape, {options.dtype}), options.k, options.k));
}

Tensor diag(Tensor x, BandOptions options) {
  const Call call("diag", x, options.k);
  require_elements("diag", x);
  if (x.ndim() == 2) return call.returns(diagonal(std::move(x), {options.k}));
  if (x.ndim() != 1)
    refuse("diag: shape {} is neither a vector nor a matrix", to_string(x.shape()));
  // Every row holds the vector, moved to the columns that the diagonal crosses.
  std::vector<Tensor> row{zeros({std::abs(clipped(options.k))}, {x.dtype()})};
  const Index side = x.size() + row.front().size();
  row.insert(options.k > 0 ? row.end() : row.begin(), std::move(x));
  return call.returns(
      keep_band("diag", broadcast_to(concat(std::move(row)), {side, side}), options.k, options.k));
}

Tensor diagonal(Tensor x, DiagonalOptions options) {
  const Call call("diagonal", x, options.offset);
  require_elements("diagonal", x, 2);
  const Index offset = clipped(options.offset);
  const Corner corner{std::max<Index>(0, -offset), std::max<Index>(0, offset)};
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  shape.back() =
      std::max<Index>(0, std::min(x.shape(-2) - corner.row, x.shape(-1) - corner.column));
  if (element_count(shape) == 0) return call.returns(zeros(shape, {x.dtype()}));
  Shape tile(x.tile_shape().begin(), x.tile_shape().end() - 2);
  tile.push_back(
      std::min(default_grid({shape.back()}).tile()[0], tile_sizes().most / element_count(tile)));
  Step step{&diagonal_op, x.dtype(), Grid(shape, tile), {packed(corner)}};
  const Grid grid = derived_grid(shape, tile);
  return call.returns(retile(make_node(std::move(step), std::move(x)), grid.tile()));
}

}  // namespace tegula
