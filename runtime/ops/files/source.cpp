#include "ops/files/source.hpp"

#include <array>
#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "io/file_kernels.hpp"
#include "io/line_reader.hpp"
#include "io/matrix_market.hpp"
#include "ops/files/strips.hpp"

namespace tegula {
namespace {

const Source& source_of(const StepView& view) {
  return *static_cast<const Source*>(view.step().attributes.resource.get());
}

/// For placement: parsing or inflating a byte takes as long as this much arithmetic.
constexpr double flops_per_byte = 100;

TaskHints decoding_hints(const TaskBuilder& tasks, Index tile, Rank rank) {
  const io::Contents& contents = source_of(tasks).contents;
  const Index cell_table = contents.layout.csv.width * Index{sizeof(std::int32_t)};
  return {.flops = flops_per_byte * static_cast<double>(tasks.step().bytes_of(tile)),
          .rank = rank,
          .tile = tile,
          .scratch = io::LineReader::scratch_for(contents.longest_line) + cell_table};
}

Tile tile_binary(TaskBuilder& tasks, Index tile) {
  const Source& source = source_of(tasks);
  const Grid& grid = tasks.step().grid;
  const Coords starts = grid.starts_of(tile);
  const Coords lengths = grid.lengths_of(tile);
  const io::Box box{grid.shape(), span_of(starts), span_of(lengths)};
  return tasks.run(io::ReadBox{source.id(), source.contents.layout, box}, {},
                   tasks.step().bytes_of(tile),
                   {.rank = source.access.rank_for(tasks.owner_of(tile), tile)});
}

Tile tile_csv(TaskBuilder& tasks, Index tile) {
  const Source& source = source_of(tasks);
  const io::Contents& contents = source.contents;
  const Coords starts = tasks.step().grid.starts_of(tile);
  const Coords lengths = tasks.step().grid.lengths_of(tile);
  const io::RowMark& mark =
      *(std::upper_bound(contents.marks.begin(), contents.marks.end(), starts[0],
                         [](Index row, const io::RowMark& m) { return row < m.row; }) -
        1);
  io::Layout layout = contents.layout;
  layout.extent.begin = mark.offset;
  const WordSpan columns(contents.columns.data() + starts[1], static_cast<std::size_t>(lengths[1]));
  return tasks.run(io::ReadRows{source.id(), layout, mark.lines_before, starts[0] - mark.row,
                                lengths[0], columns},
                   {}, tasks.step().bytes_of(tile),
                   decoding_hints(tasks, tile, source.access.rank_for(tasks.owner_of(tile), tile)));
}

/// One rank reads the whole stream, so that no strip waits for a bookmark from a busy rank.
Tile read_next_strip(TaskBuilder& tasks, StripChain& chain) {
  const Source& source = source_of(tasks);
  const io::Contents& contents = source.contents;
  const Index strips = tasks.step().grid.tile_count();
  const std::size_t output_count = chain.next + 1 < strips ? 2 : 1;
  const std::array bytes{tasks.step().bytes_of(chain.next), io::bookmark_bytes(contents.layout)};
  std::array<Tile, 2> outputs;
  TaskHints hints = decoding_hints(tasks, chain.next, source.access.rank_in_turn(source.shard));
  hints.importance = 1;
  tasks.run(io::ReadStrip{source.id(), contents.layout, chain.elements_before, contents.columns},
            chain.take_link(), std::span(bytes).first(output_count),
            std::span(outputs).first(output_count), hints);
  chain.link = outputs[1];
  if (strips > 1) tasks.move_to(outputs[0], tasks.owner_of(chain.next));
  return outputs[0];
}

Tile tile_stream(TaskBuilder& tasks, Index tile) {
  return make_in_order(tasks, tile, read_next_strip);
}

/// Entries come in any order, so each tile looks through them all.
Tile tile_scatter(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Coords starts = step.grid.starts_of(tile);
  const Coords lengths = step.grid.lengths_of(tile);
  const io::ScatterEntries scatter{step.unpacked<io::MarketDialect>(),
                                   step.dtype,
                                   {step.grid.shape(), span_of(starts), span_of(lengths)}};
  Tile dense = tasks.run(scatter, {tasks.input(0, 0)}, step.bytes_of(tile));
  for (Index strip = 1; strip < tasks.operand(0).grid.tile_count(); ++strip) {
    dense = tasks.run(scatter, {dense, tasks.input(0, strip)}, step.bytes_of(tile), {.reuse = 0});
  }
  return dense;
}

Index read_by_every_tile(const StepView& view, std::size_t /*operand*/, Index /*tile*/) {
  return view.step().grid.tile_count();
}

const Op binary_op{"load", OpKind::generator, tile_binary};
const Op restore_op{"restore", OpKind::compute, tile_binary};
const Op csv_op{"load_csv", OpKind::generator, tile_csv};
const Op stream_op{"load_stream", OpKind::compute, tile_stream};
const Op scatter_op{"load_entries", OpKind::compute, tile_scatter, read_by_every_tile};

Step reading_step(const Op& op, DType dtype, Grid grid, Source source) {
  return {&op, dtype, std::move(grid), {.resource = std::make_shared<Source>(std::move(source))}};
}

Tensor read_stream(DType dtype, Grid strips, Source source) {
  return make_node(reading_step(stream_op, dtype, std::move(strips), std::move(source)));
}

Tensor scattered(Source source) {
  constexpr Index entry_words = sizeof(io::MarketEntry) / sizeof(Word);
  const io::Layout layout = source.contents.layout;
  Step step{
      &scatter_op, layout.dtype, default_grid(source.contents.shape), {packed(layout.market)}};
  Grid strips({layout.market.entries, entry_words}, {usual_tile_elements / 4, entry_words});
  return make_node(std::move(step),
                   read_stream(DType::int64, std::move(strips), std::move(source)));
}

/// The elements in the file's own order, cut by `grid` unless that would keep them from streaming.
Tensor stored_elements(Source source, Grid grid) {
  const io::Layout layout = source.contents.layout;
  if (layout.coding == io::Coding::binary && layout.extent.packing == io::Packing::plain) {
    return make_node(seeking_step(std::move(source), grid));
  }
  Grid strips = strips_for(grid, layout.coding == io::Coding::csv);
  // A band of many tiles would be held whole, or its lines scanned once for each of them.
  constexpr Index widest_band = 8;
  const auto is_wide = [](const Grid& g) {
    return g.ndim() > 1 && g.tile_count() / g.counts()[0] > widest_band;
  };
  if (is_wide(grid) && !tile_option() && !source.contents.column_major) grid = strips;
  if (!source.contents.marks.empty() && !is_wide(grid)) {
    return make_node(seeking_step(std::move(source), grid));
  }
  return retile(read_stream(layout.dtype, std::move(strips), std::move(source)), grid.tile());
}

Shape reversed(const Shape& shape) { return {shape.rbegin(), shape.rend()}; }

}  // namespace

Step seeking_step(Source source, Grid grid) {
  const io::Layout layout = source.contents.layout;
  return reading_step(layout.coding == io::Coding::csv ? csv_op : binary_op, layout.dtype,
                      std::move(grid), std::move(source));
}

Step restoring_step(Source source, Grid grid) {
  const DType dtype = source.contents.layout.dtype;
  return reading_step(restore_op, dtype, std::move(grid), std::move(source));
}

const Source* source_behind(const Step& step) {
  if (step.op != &binary_op && step.op != &csv_op) return nullptr;
  return static_cast<const Source*>(step.attributes.resource.get());
}

Tensor tensor_from(Source source) {
  const io::Contents& contents = source.contents;
  const Grid grid = default_grid(contents.shape);
  if (grid.elements() == 0) return zeros(contents.shape, {.dtype = contents.layout.dtype});
  if (contents.layout.coding == io::Coding::market_entries) return scattered(std::move(source));
  if (!contents.column_major) return stored_elements(std::move(source), grid);
  return transpose(
      stored_elements(std::move(source), Grid(reversed(grid.shape()), reversed(grid.tile()))));
}

}  // namespace tegula
