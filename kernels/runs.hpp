#pragma once

#include <algorithm>

#include "base/grid.hpp"
#include "base/words.hpp"

namespace tegula {

/// A tile's place in its tensor.
struct Box {
  WordSpan shape;  ///< Of the tensor.
  WordSpan starts;
  WordSpan lengths;

  auto fields() { return std::tie(shape, starts, lengths); }
};

/// Walks a box as runs: stretches that are unbroken in the tensor's row-major order.
class Runs {
 public:
  explicit Runs(const Box& box) : box_(box), cut_(box.shape.size()) {
    while (cut_ > 0 && box.lengths[cut_ - 1] == box.shape[cut_ - 1]) inner_ *= box.shape[--cut_];
    length_ = cut_ == 0 ? inner_ : inner_ * box.lengths[cut_ - 1];
    for (std::size_t axis = 0; axis + 1 < cut_; ++axis) count_ *= box.lengths[axis];
    if (length_ == 0) count_ = 0;
  }

  Index count() const { return count_; }
  /// Of every run.
  Index length() const { return length_; }

  /// The row-major position in the tensor at which a run starts.
  Index start(Index run) const {
    if (cut_ == 0) return 0;
    Index position = box_.starts[cut_ - 1] * inner_;
    Index stride = inner_;
    for (std::size_t axis = cut_ - 1; axis-- > 0;) {
      stride *= box_.shape[axis + 1];
      position += (box_.starts[axis] + run % box_.lengths[axis]) * stride;
      run /= box_.lengths[axis];
    }
    return position;
  }

 private:
  Box box_;
  std::size_t cut_;  ///< The box spans every axis from this one on.
  Index inner_ = 1;
  Index length_ = 0;
  Index count_ = 1;
};

/// Holds what the `Box` of one of a grid's tiles points to. The grid must outlive it.
class TilePlace {
 public:
  TilePlace(const Grid& grid, Index tile)
      : shape_(grid.shape()), starts_(grid.starts_of(tile)), lengths_(grid.lengths_of(tile)) {}

  Box box() const { return {shape_, span_of(starts_), span_of(lengths_)}; }

 private:
  WordSpan shape_;
  Coords starts_;
  Coords lengths_;
};

/// A tile seen from one of its axes: `outer` blocks of `length` rows of `inner` elements.
struct AxisLayout {
  Index outer = 1;
  Index length = 1;
  Index inner = 1;

  auto fields() { return std::tie(outer, length, inner); }
  /// How many lines run along the axis.
  Index lines() const { return outer * inner; }
};

inline AxisLayout layout_along(const Grid& grid, Index tile, std::size_t axis) {
  const Coords lengths = grid.lengths_of(tile);
  AxisLayout layout{.length = lengths[axis]};
  for (std::size_t other = 0; other < lengths.size(); ++other) {
    if (other != axis) (other < axis ? layout.outer : layout.inner) *= lengths[other];
  }
  return layout;
}

}  // namespace tegula
