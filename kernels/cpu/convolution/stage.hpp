#pragma once

#include <cstring>
#include <vector>

#include "kernels/convolution.hpp"
#include "kernels/cpu/convolution/runs.hpp"

// A cache-sized piece of an image is *staged*: copied amid its padding, and split by the remainders
// of the strides. What one tap reads for all the piece's outputs is then one dense *run*, with a
// few unused places at the end of each row, and the taps of a channel share its copy.

namespace tegula {

/// One axis of a correlation: result `i` of `count` reads the source at `tap.source + i * step`,
/// which is zero outside `length`, and lies at `target + i * target_step`.
struct TapLine {
  Index count;
  Index step;
  Index length;
  /// In the order of their sources.
  std::vector<RunPlace> taps;
  Index target;
  Index target_step;

  /// At most `most` of the results, from `first` on.
  TapLine part(Index first, Index most) const;
};

/// Some channels of a tile.
template <class T>
struct Planes {
  T* data;
  Index channels;
  Index sample_stride;
  Index channel_stride;
  Index row_stride;

  T* at(Index sample, Index channel) const {
    return data + sample * sample_stride + channel * channel_stride;
  }
};

/// Rows are short, so this does without a call, and lets its last move overlap the one before.
template <class T>
void copy_row(const T* from, Index from_step, Index count, T* to, Index to_step) {
  constexpr Index chunk = 4;
  if (from_step != 1 || to_step != 1 || count < chunk) {
    for (Index i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
    return;
  }
  for (Index i = 0; i + chunk < count; i += chunk) std::memcpy(to + i, from + i, chunk * sizeof(T));
  std::memcpy(to + count - chunk, from + count - chunk, chunk * sizeof(T));
}

/// The layout of one staged sample.
class Stage {
 public:
  /// Channels of a filter lie `weight_stride` apart.
  Stage(const TapLine& rows, const TapLine& columns, Index channels, Index weight_stride);

  Index elements() const { return elements_; }
  /// Between the rows of a run.
  Index pitch() const { return pitch_; }
  Index run_length() const { return run_length_; }
  /// Between runs that lie side by side.
  Index run_stride() const;
  std::span<const RunPlace> places() const { return places_; }

  /// `staged` starts as zeros, and the padding stays so from one sample to the next.
  template <class T>
  void fill(const Planes<const T>& source, Index sample, T* staged) const {
    for (Index channel = 0; channel < source.channels; ++channel) {
      const T* plane = source.at(sample, channel);
      for (const Strand rows : rows_.strands) {
        for (const Strand columns : columns_.strands) {
          const Index step = columns_.step;
          const Index count = columns.inside.size();
          const Index left = columns.origin + columns.inside.start * step;
          for (Index i = rows.inside.start; count > 0 && i < rows.inside.end; ++i) {
            copy_row(plane + (rows.origin + i * rows_.step) * source.row_stride + left, step, count,
                     staged + i * pitch_ + columns.inside.start, 1);
          }
          staged += plane_;
        }
      }
    }
  }

 private:
  /// Every `step`-th element from `origin` on, of which those `inside` are no padding.
  struct Strand {
    Index origin;
    Interval inside;
  };
  struct StrandTap {
    Index weight;
    Index strand;
    Index shift;
  };
  struct Axis {
    explicit Axis(const TapLine& line);

    Index step;
    Index span;
    std::vector<Strand> strands;
    std::vector<StrandTap> taps;
  };

  Axis rows_;
  Axis columns_;
  Index pitch_;
  Index run_length_;
  Index plane_;
  Index elements_;
  std::vector<RunPlace> places_;
};

/// What a piece aims to keep in the second-level cache.
constexpr Index staged_bytes = Index{192} << 10;

struct PieceSize {
  Index rows;
  Index columns;
};

/// For so many bytes of all channels at one position.
PieceSize piece_size(const TapLine& rows, const TapLine& columns, Index position_bytes);

}  // namespace tegula
