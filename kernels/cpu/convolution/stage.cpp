#include "kernels/cpu/convolution/stage.hpp"

#include "base/axes.hpp"
#include "kernels/cpu/even_part.hpp"

namespace tegula {
namespace {

/// An odd number of paddings, so that neighbours fall into different sets of the cache.
Index padded(Index length) { return (ceil_div(length, run_padding) | 1) * run_padding; }

}  // namespace

TapLine TapLine::part(Index first, Index most) const {
  TapLine line = *this;
  line.count = std::min(most, count - first);
  line.target += first * target_step;
  for (RunPlace& tap : line.taps) tap.source += first * step;
  return line;
}

Stage::Axis::Axis(const TapLine& line) : step(line.step), span(line.count) {
  for (const RunPlace& tap : line.taps) {
    // A tap that is dilated past the piece's end has nothing to share.
    auto strand = std::find_if(strands.begin(), strands.end(), [&](const Strand& known) {
      const Index distance = tap.source - known.origin;
      return distance % step == 0 && distance / step <= line.count;
    });
    if (strand == strands.end()) strand = strands.insert(strand, {tap.source, {}});
    const Index shift = (tap.source - strand->origin) / step;
    taps.push_back({tap.weight, strand - strands.begin(), shift});
    span = std::max(span, line.count + shift);
  }
  for (Strand& strand : strands) {
    strand.inside = steps_within({0, line.length}, strand.origin, step).within({0, span});
  }
}

Stage::Stage(const TapLine& rows, const TapLine& columns, Index channels, Index weight_stride)
    : rows_(rows), columns_(columns) {
  // The padding after one row serves as that before the next.
  Index shared = columns_.span - columns.count;
  for (const Strand& strand : columns_.strands) {
    shared = std::min({shared, strand.inside.start, columns_.span - strand.inside.end});
  }
  pitch_ = columns_.span - shared;
  run_length_ = (rows.count - 1) * pitch_ + columns.count;
  plane_ = padded((rows_.span - 1) * pitch_ + columns_.span + run_padding - 1);
  const Index across = std::ssize(columns_.strands);
  const Index channel_size = std::ssize(rows_.strands) * across * plane_;
  elements_ = channels * channel_size;
  places_.reserve(static_cast<std::size_t>(channels) * rows.taps.size() * columns.taps.size());
  for (Index channel = 0; channel < channels; ++channel) {
    for (const StrandTap& row : rows_.taps) {
      for (const StrandTap& column : columns_.taps) {
        places_.push_back({channel * weight_stride + row.weight + column.weight,
                           channel * channel_size + (row.strand * across + column.strand) * plane_ +
                               row.shift * pitch_ + column.shift});
      }
    }
  }
}

Index Stage::run_stride() const { return padded(run_length_); }

PieceSize piece_size(const TapLine& rows, const TapLine& columns, Index position_bytes) {
  constexpr Index least_positions = 64;
  constexpr Index most_positions = 1024;
  const auto strands = [](const TapLine& line) {
    return std::clamp<Index>(std::ssize(line.taps), 1, line.step);
  };
  const Index positions =
      std::clamp(staged_bytes / (position_bytes * strands(rows) * strands(columns)),
                 least_positions, most_positions);
  const Index width = even_part(columns.count, positions);
  return {even_part(rows.count, positions / width), width};
}

}  // namespace tegula
