#pragma once

#include <vector>

#include "kernels/channels_last.hpp"

// With the channels last, what one tap reads for one position is a dense *run* of the input. A
// table of the runs' addresses hides strides, dilation, padding and the edges of bands from the
// vector loops, and nothing is copied.

namespace tegula {

/// The vector loops take so many positions at a time.
constexpr Index block_positions = 6;

/// Run `r` of position `p` starts at `starts[r * pitch + p]`. There are addresses for whole blocks.
struct TapRuns {
  const float* const* starts;
  Index pitch;
  Index count;
  Index positions;
};

struct TapTableShape {
  BandWindows windows;
  /// The most that it holds at a time, in whole blocks.
  Index positions;
  /// All taps in a row of the window are one run. They must not be dilated.
  bool joins_columns = false;

  Index taps_per_run() const { return joins_columns ? windows.columns.slide.taps : 1; }
  Index runs() const { return windows.taps() / taps_per_run(); }
  Index run_length() const { return windows.channels * taps_per_run(); }
  Index bytes() const;
};

/// A number of positions, in whole blocks, that cuts `all` into even parts of about `most`.
Index even_blocks(Index all, Index most);

class TapTable {
 public:
  TapTable(const TapTableShape& shape, std::span<const TileBytes> bands, float padding = 0);

  /// Positions count through the task's samples, rows and columns. Earlier runs become invalid.
  TapRuns runs_of(Interval positions);

 private:
  /// Null for a row of padding.
  const float* input_row(Index sample, Index row) const;
  void add_columns(const float* row, Index tap, Interval columns, const float** starts);
  /// A run that is not wholly inside its row, from column `first` on.
  const float* edge_run(const float* row, Index first);

  TapTableShape shape_;
  std::span<const TileBytes> bands_;
  std::vector<const float*> starts_;
  std::vector<float> padding_;
  /// Copies of the joined runs that are partly padding. It never grows past its first capacity.
  std::vector<float> edges_;
};

}  // namespace tegula
