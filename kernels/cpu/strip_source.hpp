#pragma once

#include "base/grid.hpp"
#include "kernels/kernel.hpp"

namespace tegula {

/// The most elements that are computed at once, so that a program's values stay in the L1 cache.
/// The order of a reduction's additions depends on it.
constexpr Index strip_length = 512;

/// One input of a program, stretched to the box, as padded strips.
class StripSource {
 public:
  /// Bit `i` of `span` is set if the tile has axis `i` of `box`. `room` holds two padded strips.
  StripSource(TileBytes tile, Index element_size, WordSpan box, Word span, std::byte* room);

  /// Whether all its elements are the same one.
  bool is_uniform() const { return period_ == 1; }
  /// Elements from `start` on, in the box's row-major order. They last until the next call.
  const std::byte* strip(Index start, Index count);
  /// Asks the cache for what comes a little after these elements, if the tile has the whole box.
  void prefetch_after(Index start, Index count) const;

 private:
  /// Where a row of the last axis starts in the tile.
  Index row_start(Index row) const;
  void gather(Index start, Index count);
  template <class Element>
  void gather_as(Index start, Index count);

  TileBytes tile_;
  Index element_size_;
  std::byte* room_;
  /// The box's axes, last first, with neighbours joined where the tile has both or neither.
  Coords lengths_;
  Coords strides_;
  /// If not 0, the elements repeat after so many, and `room_` holds them for good.
  Index period_ = 0;
};

/// Sets `count` elements of `size` bytes to the one at `element`.
void fill_elements(std::byte* target, const void* element, Index size, Index count);

}  // namespace tegula
