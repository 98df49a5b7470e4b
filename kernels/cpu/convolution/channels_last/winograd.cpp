#include "kernels/cpu/convolution/channels_last/winograd.hpp"

#include <hwy/aligned_allocator.h>

#include "base/axes.hpp"

namespace tegula {
namespace {

/// The windows whose positions are the squares.
Passage squares_along(const Passage& passage, Index side) {
  const auto& [slide, input, output] = passage;
  return {
      {side + 2, side, slide.padding - output.start, 1}, input, {0, ceil_div(output.size(), side)}};
}

/// How a task goes through its squares, a *batch* at a time.
struct Batches {
  explicit Batches(const ConvolveBands& task)
      : side(square_side(task.method)),
        terms(winograd_terms(task.method)),
        filters(round_up(task.filters, panel_width)),
        width(std::max(filters, round_up(task.windows.channels, panel_width))) {
    const auto& [samples, rows, columns, channels] = task.windows;
    table.windows = {samples, squares_along(rows, side), squares_along(columns, side), channels};
    // Each batch reads all the filters. Few of them stay in a near cache, and so should the terms;
    // many come from afar, and should serve many squares.
    constexpr Index least = 24;
    constexpr Index most = 72;
    table.positions = even_blocks(table.windows.positions(), std::clamp(width / 3, least, most));
    // The extra line keeps the terms of a square in different sets of the cache.
    term_stride = table.positions * width + panel_width;
  }

  /// Each term's product takes the place of the inputs' term before it.
  Index elements() const { return (terms + 1) * term_stride; }

  Index side;
  Index terms;
  Index filters;
  Index width;
  TapTableShape table{};
  Index term_stride;
};

}  // namespace

std::vector<Index> convolve_by_winograd(const ConvolveBands& task, std::span<const TileBytes> bands,
                                        const float* filter_terms, const Destination& to) {
  const Batches batches(task);
  const BandWindows& squares = batches.table.windows;
  const Index channels = squares.channels;
  const Index height = task.windows.rows.output.size();
  const Index width = task.windows.columns.output.size();
  const Index side = batches.side;

  const auto room = hwy::AllocateAligned<float>(static_cast<std::size_t>(batches.elements()));
  if (!room) throw std::bad_alloc();
  const TermMatrices inputs{room.get() + batches.term_stride, batches.term_stride, batches.width};
  std::vector<const float*> rows(static_cast<std::size_t>(batches.table.positions));
  TapTable table(batches.table, bands);
  std::vector<Index> doubtful;

  for (Index first = 0; first < squares.positions(); first += batches.table.positions) {
    const Index count = std::min(batches.table.positions, squares.positions() - first);
    transform_inputs(task.method, table.runs_of({first, first + count}), channels, inputs);
    for (Index i = 0; i < std::ssize(rows); ++i) {
      rows.data()[i] = inputs.data + std::min(i, count - 1) * batches.width;
    }
    for (Index term = 0; term < batches.terms; ++term) {
      const Index offset = term * batches.term_stride;
      multiply_panels({{rows.data(), 0, 1, count},
                       offset,
                       channels,
                       filter_terms + term * batches.filters * channels,
                       batches.filters},
                      {room.get() + offset, batches.width});
    }
    for (Index i = 0; i < count; ++i) {
      const Index sample = (first + i) / squares.positions_per_sample();
      const Index square = (first + i) % squares.positions_per_sample();
      const Index top = square / squares.columns.output.size() * side;
      const Index left = square % squares.columns.output.size() * side;
      const bool is_finite = transform_outputs(
          task.method, {room.get() + i * batches.width, batches.term_stride, batches.width},
          {std::min(side, height - top), std::min(side, width - left), width},
          to.at((sample * height + top) * width + left));
      if (!is_finite && (doubtful.empty() || doubtful.back() != sample)) doubtful.push_back(sample);
    }
  }
  return doubtful;
}

Index winograd_scratch(const ConvolveBands& task) {
  const Batches batches(task);
  return batches.elements() * Index{sizeof(float)} + batches.table.bytes();
}

}  // namespace tegula
