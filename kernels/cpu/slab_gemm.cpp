#include "kernels/cpu/slab_gemm.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/slab_gemm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <array>
#include <cstring>
#include <vector>

#include "base/axes.hpp"
#include "base/sizes.hpp"
#include "kernels/cpu/even_part.hpp"
#include "kernels/slab_products.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using blas::View;

/// A *block* of the result has up to six rows of two vectors, and stays in registers.
constexpr Index block_rows = 6;
template <class T>
constexpr Index lanes = hn::MaxLanes(hn::ScalableTag<T>());
template <class T>
constexpr Index block_columns = 2 * lanes<T>;

/// What is packed of `b` at a time stays in the second-level cache.
constexpr Index packed_bytes = 256 * kibibyte;
constexpr Index most_depth = 1024;
/// For an `a` that is stored by columns, whose rows are gathered in the first-level cache.
constexpr Index most_gathered_depth = 256;
static_assert(most_gathered_depth >= most_added_rows);

void* packing_room() {
  struct alignas(64) Room {
    std::array<std::byte, packed_bytes> bytes;
  };
  thread_local std::vector<Room> room(1);
  return room.data();
}

struct Range {
  Index first;
  Index count;
};

/// Packs *panels*: the columns of one block, term after term, padded to its full width.
template <class T>
void pack(const Slabs<T>& b, bool transposed, Range terms, Range columns, T* HWY_RESTRICT panels) {
  constexpr Index width = block_columns<T>;
  const Index slab_height = b.slab_height();
  const Index whole = columns.count / width * width;
  if (whole < columns.count) std::fill_n(panels + whole * terms.count, width * terms.count, T{});
  if (transposed) {
    for (Index j = 0; j < columns.count; j += width) {
      const Index count = std::min(width, columns.count - j);
      std::array<const T*, width> rows{};
      for (Index i = 0; i < width; ++i) {
        rows[i] = b.row(columns.first + j + std::min(i, count - 1), slab_height) + terms.first;
      }
      // A few rows at a time, so that their addresses stay in registers.
      constexpr Index group = std::min<Index>(width, 8);
      for (Index first = 0; first < count; first += group) {
        T* HWY_RESTRICT to = panels + j * terms.count + first;
        for (Index p = 0; p < terms.count; ++p, to += width) {
          HWY_UNROLL(8)
          for (Index i = 0; i < group; ++i) to[i] = rows[first + i][p];
        }
      }
    }
    return;
  }
  const hn::ScalableTag<T> tag;
  for (Index p = 0; p < terms.count; ++p) {
    const T* from = b.row(terms.first + p, slab_height) + columns.first;
    T* to = panels + p * width;
    for (Index j = 0; j < whole; j += width, to += width * terms.count) {
      hn::Store(hn::LoadU(tag, from + j), tag, to);
      hn::Store(hn::LoadU(tag, from + j + lanes<T>), tag, to + lanes<T>);
    }
    std::copy(from + whole, from + columns.count, to);
  }
}

/// One block: `a` times a panel, written or added to `c`.
template <Index Rows, class T>
HWY_INLINE void multiply_block(const View<T>& a, const T* panel, const View<T>& c, bool adds) {
  const hn::ScalableTag<T> tag;
  // NOLINTNEXTLINE(*-avoid-c-arrays): a template would drop the vectors' attributes.
  hn::Vec<decltype(tag)> sums[Rows][2];
  HWY_UNROLL(6)
  for (Index i = 0; i < Rows; ++i) {
    sums[i][0] = sums[i][1] = hn::Zero(tag);
    __builtin_prefetch(&c(i, c.columns - 1), 1);
  }
  const T* column = a.data;
  HWY_UNROLL(4)
  for (Index p = 0; p < a.columns; ++p, column += a.column_stride, panel += block_columns<T>) {
    const auto left = hn::Load(tag, panel);
    const auto right = hn::Load(tag, panel + lanes<T>);
    HWY_UNROLL(6)
    for (Index i = 0; i < Rows; ++i) {
      const auto factor = hn::Set(tag, column[i * a.row_stride]);
      sums[i][0] = hn::MulAdd(factor, left, sums[i][0]);
      sums[i][1] = hn::MulAdd(factor, right, sums[i][1]);
    }
  }
  const bool is_direct = c.column_stride == 1 && c.columns == block_columns<T>;
  alignas(64) std::array<T, Rows * block_columns<T>> aside;
  HWY_UNROLL(6)
  for (Index i = 0; i < Rows; ++i) {
    HWY_UNROLL(2)
    for (Index half = 0; half < 2; ++half) {
      T* to = (is_direct ? &c(i, 0) : &aside[i * block_columns<T>]) + half * lanes<T>;
      hn::StoreU(is_direct && adds ? hn::LoadU(tag, to) + sums[i][half] : sums[i][half], tag, to);
    }
  }
  if (is_direct) return;
  for (Index j = 0; j < c.columns; ++j) {
    HWY_UNROLL(6)
    for (Index i = 0; i < Rows; ++i) {
      const T sum = aside[i * block_columns<T> + j];
      c(i, j) = adds ? c(i, j) + sum : sum;
    }
  }
}

/// The rows of one block times every panel.
template <Index Rows, class T>
HWY_NOINLINE void multiply_rows(View<T> a, const T* panels, View<T> c, bool adds) {
  if constexpr (Rows > 1) {
    if (a.rows < Rows) return multiply_rows<Rows - 1>(a, panels, c, adds);
  }
  std::array<T, Rows * most_gathered_depth> gathered;
  if (a.column_stride != 1) {
    for (Index p = 0; p < a.columns; ++p) {
      std::memcpy(&gathered[p * Rows], &a(0, p), Rows * sizeof(T));
    }
    a = blas::column_major(gathered.data(), Rows, a.columns);
  }
  for (Index j = 0; j < c.columns; j += block_columns<T>) {
    multiply_block<Rows>(a, panels + j * a.columns,
                         c.column_range(j, std::min(j + block_columns<T>, c.columns)), adds);
  }
}

template <class T>
void multiply_packed(View<T> a, const T* panels, View<T> c, bool adds) {
  for (Index row = 0, rows = 0; row < a.rows; row += rows) {
    // Fewer than four rows leave the multipliers waiting.
    const Index left = a.rows - row;
    rows = left > block_rows && left < block_rows + 4 ? 4 : std::min(left, block_rows);
    multiply_rows<block_rows>(a.row_range(row, row + rows), panels, c.row_range(row, row + rows),
                              adds);
  }
}

template <class T>
void multiply(std::span<const RowsOfProduct<T>> parts, const Slabs<T>& b, bool transposed) {
  const Index all_terms = transposed ? b.width : b.height;
  const Index all_columns = transposed ? b.height : b.width;
  const Index most_terms = parts[0].a.column_stride == 1 ? most_depth : most_gathered_depth;
  const Index depth = even_part(all_terms, most_terms);
  const Index room =
      packed_bytes / (depth * Index{sizeof(T)}) / block_columns<T> * block_columns<T>;
  const Index width = round_up(even_part(all_columns, room), block_columns<T>);
  T* panels = static_cast<T*>(packing_room());
  for (Index j = 0; j < all_columns; j += width) {
    const Range columns{j, std::min(width, all_columns - j)};
    for (Index p = 0; p < all_terms; p += depth) {
      const Range terms{p, std::min(depth, all_terms - p)};
      pack(b, transposed, terms, columns, panels);
      for (const auto& [a, c, adds] : parts) {
        multiply_packed(a.column_range(p, p + terms.count), panels,
                        c.column_range(j, j + columns.count), adds || p > 0);
      }
    }
  }
}

void multiply_floats(std::span<const RowsOfProduct<float>> parts, const Slabs<float>& b,
                     bool transposed) {
  multiply(parts, b, transposed);
}

void multiply_doubles(std::span<const RowsOfProduct<double>> parts, const Slabs<double>& b,
                      bool transposed) {
  multiply(parts, b, transposed);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {

HWY_EXPORT(multiply_floats);
HWY_EXPORT(multiply_doubles);

void slab_gemm(std::span<const RowsOfProduct<float>> parts, const Slabs<float>& b,
               bool transposed) {
  HWY_DYNAMIC_DISPATCH(multiply_floats)(parts, b, transposed);
}

void slab_gemm(std::span<const RowsOfProduct<double>> parts, const Slabs<double>& b,
               bool transposed) {
  HWY_DYNAMIC_DISPATCH(multiply_doubles)(parts, b, transposed);
}

}  // namespace tegula
#endif
