// Matrices that are two vectors wide, and products with them. They serve kernels whose products are
// too small for a call to BLIS to pay. Highway includes this file once for each instruction set.
#if defined(TEGULA_PANELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TEGULA_PANELS_INL
#undef TEGULA_PANELS_INL
#else
#define TEGULA_PANELS_INL
#endif

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

#include <algorithm>
#include <new>

#include "kernels/cpu/blas.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr auto lanes = static_cast<Index>(hn::MaxLanes(hn::ScalableTag<T>()));
template <class T>
constexpr Index panel_width = 2 * lanes<T>;

template <class T>
class Panel {
 public:
  explicit Panel(Index rows)
      : rows_(rows), data_(hwy::AllocateAligned<T>(std::max<Index>(rows, 1) * panel_width<T>)) {
    if (!data_) throw std::bad_alloc();
  }

  T* row(Index index) const { return data_.get() + index * panel_width<T>; }
  void clear() { std::fill(row(0), row(rows_), T{}); }

  /// Fills the first rows with `from` times `factor`, and with zeros past its columns.
  void pack(blas::View<T> from, T factor = 1) {
    if (from.columns < panel_width<T>) std::fill(row(0), row(from.rows), T{});
    copy(from, {row(0), from.rows, from.columns, panel_width<T>, 1});
    const hn::ScalableTag<T> tag;
    for (T* next = row(0); factor != 1 && next != row(from.rows); next += lanes<T>) {
      hn::Store(hn::Load(tag, next) * hn::Set(tag, factor), tag, next);
    }
  }

  void unpack(blas::View<T> to, Index first_row = 0) const {
    copy({row(first_row), to.rows, to.columns, panel_width<T>, 1}, to);
  }

 private:
  static HWY_INLINE void copy(blas::View<T> from, blas::View<T> to) {
    const hn::ScalableTag<T> tag;
    const bool is_whole = from.columns == panel_width<T>;
    for (Index i = 0; i < from.rows; ++i) {
      if (is_whole && from.column_stride == 1 && to.column_stride == 1) {
        hn::StoreU(hn::LoadU(tag, &from(i, 0)), tag, &to(i, 0));
        hn::StoreU(hn::LoadU(tag, &from(i, lanes<T>)), tag, &to(i, lanes<T>));
      } else {
        HWY_UNROLL(8)
        for (Index j = 0; j < from.columns; ++j) to(i, j) = from(i, j);
      }
    }
  }

  Index rows_;
  hwy::AlignedFreeUniquePtr<T[]> data_;
};

/// Takes `Rows` rows of `a` at a time, whose sums stay in registers, and leaves the rest to smaller
/// steps.
template <Index Rows, class T>
HWY_INLINE void multiply_rows(blas::View<T> a, const T* b, T* c, bool accumulates) {
  const hn::ScalableTag<T> tag;
  for (; a.rows >= Rows; a = a.row_range(Rows, a.rows), c += Rows * panel_width<T>) {
    hn::Vec<decltype(tag)> sums[2 * Rows];
    HWY_UNROLL(12)
    for (Index i = 0; i < 2 * Rows; ++i) {
      sums[i] = accumulates ? hn::Load(tag, c + i * lanes<T>) : hn::Zero(tag);
    }
    for (Index k = 0; k < a.columns; ++k) {
      const auto left = hn::Load(tag, b + k * panel_width<T>);
      const auto right = hn::Load(tag, b + k * panel_width<T> + lanes<T>);
      HWY_UNROLL(6)
      for (Index i = 0; i < Rows; ++i) {
        const auto factor = hn::Set(tag, a(i, k));
        sums[2 * i] = hn::MulAdd(factor, left, sums[2 * i]);
        sums[2 * i + 1] = hn::MulAdd(factor, right, sums[2 * i + 1]);
      }
    }
    HWY_UNROLL(12)
    for (Index i = 0; i < 2 * Rows; ++i) hn::Store(sums[i], tag, c + i * lanes<T>);
  }
  if constexpr (Rows > 1) multiply_rows<Rows == 6 ? 4 : Rows / 2>(a, b, c, accumulates);
}

/// c = a·b, or c += a·b, where `b` and `c` are rows of panels. `a` has at least one column.
template <class T>
HWY_NOINLINE void multiply_panel(blas::View<T> a, const T* b, T* c, bool accumulates) {
  constexpr Index cached_depth = 128;
  for (Index k = 0; k < a.columns; k += cached_depth) {
    multiply_rows<6>(a.column_range(k, std::min(k + cached_depth, a.columns)),
                     b + k * panel_width<T>, c, accumulates || k > 0);
  }
}

}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
