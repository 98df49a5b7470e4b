#include "kernels/cpu/convolution/channels_last/tap_table.hpp"

#include "base/axes.hpp"
#include "kernels/cpu/even_part.hpp"

namespace tegula {
namespace {

constexpr Index float_bytes = sizeof(float);

Index edge_elements(const TapTableShape& shape) {
  return shape.joins_columns ? shape.positions * shape.runs() * shape.run_length() : 0;
}

}  // namespace

Index TapTableShape::bytes() const {
  return positions * runs() * Index{sizeof(float*)} +
         (run_length() + edge_elements(*this)) * float_bytes;
}

Index even_blocks(Index all, Index most) { return round_up(even_part(all, most), block_positions); }

TapTable::TapTable(const TapTableShape& shape, std::span<const TileBytes> bands, float padding)
    : shape_(shape),
      bands_(bands),
      starts_(static_cast<std::size_t>(shape.positions * shape.runs())),
      padding_(static_cast<std::size_t>(shape.run_length()), padding) {
  edges_.reserve(static_cast<std::size_t>(edge_elements(shape)));
}

TapRuns TapTable::runs_of(Interval positions) {
  const auto& [samples, rows, columns, channels] = shape_.windows;
  const Index width = columns.output.size();
  const Index height = rows.output.size();
  const Index runs_per_row = columns.slide.taps / shape_.taps_per_run();
  edges_.clear();
  for (Index next = positions.start; next < positions.end;) {
    const Index line = next / width;
    const Interval own = positions.moved(-line * width).within({0, width});
    const float** starts = starts_.data() + (next - positions.start);
    for (Index row_tap = 0; row_tap < rows.slide.taps; ++row_tap) {
      const float* row =
          input_row(line / height, rows.slide.input_at(rows.output.start + line % height, row_tap));
      for (Index tap = 0; tap < runs_per_row; ++tap, starts += shape_.positions) {
        add_columns(row, tap, own, starts);
      }
    }
    next += own.size();
  }
  for (Index run = 0; run < shape_.runs(); ++run) {
    const float** starts = starts_.data() + run * shape_.positions;
    std::fill(starts + positions.size(), starts + shape_.positions, padding_.data());
  }
  return {starts_.data(), shape_.positions, shape_.runs(), positions.size()};
}

const float* TapTable::input_row(Index sample, Index row) const {
  const auto& [samples, rows, columns, channels] = shape_.windows;
  if (row < rows.input.start || row >= rows.input.end) return nullptr;
  row -= rows.input.start;
  const Index row_length = columns.input.size() * channels;
  const auto height_of = [bytes = samples * row_length * float_bytes](const TileBytes& band) {
    return band.size / bytes;
  };
  const Index height = height_of(bands_[0]);
  const TileBytes& band = bands_[static_cast<std::size_t>(row / height)];
  return reinterpret_cast<const float*>(band.data) +
         (sample * height_of(band) + row % height) * row_length;
}

void TapTable::add_columns(const float* row, Index tap, Interval columns, const float** starts) {
  if (row == nullptr) {
    std::fill_n(starts, columns.size(), padding_.data());
    return;
  }
  const Slide slide = shape_.windows.columns.slide;
  const Index channels = shape_.windows.channels;
  const Index last_start = shape_.windows.columns.input.size() - shape_.taps_per_run();
  Index first = slide.input_at(columns.start, tap);
  for (Index i = 0; i < columns.size(); ++i, first += slide.stride) {
    starts[i] = first >= 0 && first <= last_start ? row + first * channels : edge_run(row, first);
  }
}

const float* TapTable::edge_run(const float* row, Index first) {
  const Interval inside =
      Interval{first, first + shape_.taps_per_run()}.within(shape_.windows.columns.input);
  if (inside.size() == 0) return padding_.data();
  const Index channels = shape_.windows.channels;
  float* run = &*edges_.insert(edges_.end(), padding_.begin(), padding_.end());
  std::copy_n(row + inside.start * channels, inside.size() * channels,
              run + (inside.start - first) * channels);
  return run;
}

}  // namespace tegula
