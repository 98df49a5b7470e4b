#include "kernels/gram.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gram.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <new>

#include "base/axes.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// A *panel* is three vectors of each row. A *block* of the result is as wide, and in registers.
template <class T>
struct Gram {
  static constexpr Index lanes = hn::MaxLanes(hn::CappedTag<T, 16>());
  static constexpr Index width = 3 * lanes;
  static constexpr Index block_rows = lanes >= 4 ? 4 : 3;
  static constexpr Index panel_size = gram_depth * width;
  static constexpr hn::CappedTag<T, 16> tag{};

  Index columns;
  T* panels;
  T* c;

  void pack(const T* x, Index depth) const {
    const Index whole = columns / width * width;
    for (Index row = 0; row < depth; ++row, x += columns) {
      T* to = panels + row * width;
      for (Index j = 0; j < whole; j += width, to += panel_size) {
        HWY_UNROLL(3)
        for (Index i = 0; i < width; i += lanes) hn::Store(hn::LoadU(tag, x + j + i), tag, to + i);
      }
      if (whole < columns) std::fill(std::copy(x + whole, x + columns, to), to + width, T{});
    }
  }

  HWY_INLINE void add_block(Index row, Index column, Index depth) const {
    const T* left = panels + row / width * panel_size + row % width;
    const T* right = panels + column / width * panel_size;
    const bool is_whole = row + block_rows <= columns && column + width <= columns;
    T* const corner = c + row * columns + column;
    hn::Vec<decltype(tag)> sums[3 * block_rows];
    HWY_UNROLL(12)
    for (Index i = 0; i < 3 * block_rows; ++i) {
      sums[i] = hn::Zero(tag);
      if (is_whole) __builtin_prefetch(corner + i / 3 * columns + i % 3 * lanes + lanes - 1, 1);
    }
    HWY_UNROLL(4)
    for (Index p = 0; p < depth; ++p, left += width, right += width) {
      const auto first = hn::Load(tag, right);
      const auto second = hn::Load(tag, right + lanes);
      const auto third = hn::Load(tag, right + 2 * lanes);
      HWY_UNROLL(4)
      for (Index i = 0; i < block_rows; ++i) {
        const auto factor = hn::Set(tag, left[i]);
        sums[3 * i] = hn::MulAdd(factor, first, sums[3 * i]);
        sums[3 * i + 1] = hn::MulAdd(factor, second, sums[3 * i + 1]);
        sums[3 * i + 2] = hn::MulAdd(factor, third, sums[3 * i + 2]);
      }
    }
    std::array<T, block_rows * width> aside;
    HWY_UNROLL(12)
    for (Index i = 0; i < 3 * block_rows; ++i) {
      T* to = is_whole ? corner + i / 3 * columns + i % 3 * lanes : &aside[i * lanes];
      hn::StoreU(is_whole ? hn::LoadU(tag, to) + sums[i] : sums[i], tag, to);
    }
    for (Index i = 0; !is_whole && i < std::min(block_rows, columns - row); ++i) {
      for (Index j = 0; j < std::min(width, columns - column); ++j) {
        corner[i * columns + j] += aside[i * width + j];
      }
    }
  }

  /// Meanwhile fetches the rows that are packed next.
  HWY_NOINLINE void add_packed(Index depth, const T* next, const T* next_end) const {
    constexpr Index line = 64 / sizeof(T);
    const Index blocks = columns * columns / (2 * block_rows * width);
    const Index lines_a_block = (next_end - next) / line / std::max<Index>(blocks, 1) + 1;
    for (Index first = 0; first < columns; first += width) {
      for (Index column = first; column < columns; column += width) {
        for (Index row = first; row < std::min(first + width, columns); row += block_rows) {
          for (Index i = 0; i < lines_a_block && next_end - next >= line; ++i, next += line) {
            __builtin_prefetch(next, 0, 1);
          }
          add_block(row, column, depth);
        }
      }
    }
  }
};

template <class T>
void add_gram_of(const T* x, Index rows, Index columns, T* c) {
  const auto panels = hwy::AllocateAligned<T>(round_up(columns, Gram<T>::width) * gram_depth);
  if (!panels) throw std::bad_alloc();
  const Gram<T> gram{columns, panels.get(), c};
  for (Index row = 0; row < rows; row += gram_depth) {
    const Index depth = std::min(gram_depth, rows - row);
    gram.pack(x + row * columns, depth);
    gram.add_packed(depth, x + (row + depth) * columns,
                    x + std::min(row + 2 * gram_depth, rows) * columns);
  }
}

void add_gram_of_floats(const float* x, Index rows, Index columns, float* c) {
  add_gram_of(x, rows, columns, c);
}

void add_gram_of_doubles(const double* x, Index rows, Index columns, double* c) {
  add_gram_of(x, rows, columns, c);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {

HWY_EXPORT(add_gram_of_floats);
HWY_EXPORT(add_gram_of_doubles);

void add_gram(const float* x, Index rows, Index columns, float* c) {
  HWY_DYNAMIC_DISPATCH(add_gram_of_floats)(x, rows, columns, c);
}

void add_gram(const double* x, Index rows, Index columns, double* c) {
  HWY_DYNAMIC_DISPATCH(add_gram_of_doubles)(x, rows, columns, c);
}

}  // namespace tegula
#endif
