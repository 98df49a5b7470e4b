#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/orthogonal/reflections.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cmath>
#include <limits>

#include "kernels/cpu/orthogonal/reflections.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using blas::View;

template <class T>
struct Loops {
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  static constexpr Index lanes = hn::MaxLanes(Tag{});
  /// Enough independent sums to hide the latency of a multiply-add.
  static constexpr Index ways = 8;
  /// Two sets of so many sums fit in AVX2's registers.
  static constexpr Index chunk_vectors = 6;
  static constexpr Index chunk = chunk_vectors * lanes;

  static HWY_INLINE Vector load(const T* from) { return hn::LoadU(Tag{}, from); }
  static HWY_INLINE void store(Vector value, T* to) { hn::StoreU(value, Tag{}, to); }
  static HWY_INLINE Vector all(T value) { return hn::Set(Tag{}, value); }

  /// `x` times each of `Count` columns.
  template <Index Count>
  static HWY_INLINE void dots(const T* a, Index stride, const T* x, Index length, T* y) {
    constexpr Index depth = Count == 1 ? 4 : 2;
    Vector sums[Count][depth];
    for (auto& column : sums) std::fill_n(column, depth, all(0));
    Index i = 0;
    for (; i + depth * lanes <= length; i += depth * lanes) {
      for (Index d = 0; d < depth; ++d) {
        const Vector factor = load(x + i + d * lanes);
        for (Index j = 0; j < Count; ++j) {
          sums[j][d] = hn::MulAdd(load(a + j * stride + i + d * lanes), factor, sums[j][d]);
        }
      }
    }
    for (Index j = 0; j < Count; ++j) {
      for (Index d = 1; d < depth; ++d) sums[j][0] = sums[j][0] + sums[j][d];
      T sum = hn::GetLane(hn::SumOfLanes(Tag{}, sums[j][0]));
      for (Index rest = i; rest < length; ++rest) sum += a[j * stride + rest] * x[rest];
      y[j] = sum;
    }
  }

  static T dot(const T* x, const T* y, Index length) {
    T sum = 0;
    dots<1>(x, 0, y, length, &sum);
    return sum;
  }

  static void transpose_times(View<T> a, const T* x, T* y) {
    Index j = 0;
    for (; j + 4 <= a.columns; j += 4) dots<4>(&a(0, j), a.column_stride, x, a.rows, y + j);
    for (; j < a.columns; ++j) y[j] = dot(&a(0, j), x, a.rows);
  }

  /// Advances `row` past as many groups of `Count` vectors as fit.
  template <Index Count>
  static HWY_INLINE void times_rows(View<T> a, const T* x, T* y, Index& row) {
    for (; row + Count * lanes <= a.rows; row += Count * lanes) {
      Vector sums[Count];
      std::fill_n(sums, Count, all(0));
      for (Index j = 0; j < a.columns; ++j) {
        const T* column = a.data + row + j * a.column_stride;
        for (Index i = 0; i < Count; ++i) {
          sums[i] = hn::MulAdd(load(column + i * lanes), all(x[j]), sums[i]);
        }
      }
      for (Index i = 0; i < Count; ++i) store(sums[i], y + row + i * lanes);
    }
  }

  static void times(View<T> a, const T* x, T* y) {
    Index row = 0;
    times_rows<ways>(a, x, y, row);
    times_rows<1>(a, x, y, row);
    for (; row < a.rows; ++row) {
      T sum = 0;
      for (Index j = 0; j < a.columns; ++j) sum += a(row, j) * x[j];
      y[row] = sum;
    }
  }

  template <Index Count, bool Both>
  static HWY_INLINE void subtract_columns(View<T> a, const T* x, const T* y, const T* u, const T* v,
                                          Index& column) {
    for (; column + Count <= a.columns; column += Count) {
      T* first = &a(0, column);
      Vector ys[Count];
      Vector vs[Count];
      for (Index j = 0; j < Count; ++j) {
        ys[j] = all(y[column + j]);
        vs[j] = all(v[column + j]);
      }
      Index i = 0;
      for (; i + lanes <= a.rows; i += lanes) {
        const Vector xs = load(x + i);
        const Vector us = load(u + i);
        for (Index j = 0; j < Count; ++j) {
          T* at = first + j * a.column_stride + i;
          const Vector once = hn::NegMulAdd(xs, ys[j], load(at));
          store(Both ? hn::NegMulAdd(us, vs[j], once) : once, at);
        }
      }
      for (; i < a.rows; ++i) {
        for (Index j = column; j < column + Count; ++j) {
          a(i, j) -= Both ? x[i] * y[j] + u[i] * v[j] : x[i] * y[j];
        }
      }
    }
  }

  static void subtract_one(View<T> a, const T* x, const T* y) {
    Index column = 0;
    subtract_columns<1, false>(a, x, y, x, y, column);
  }

  static void subtract_two(View<T> a, const T* x, const T* y, const T* u, const T* v) {
    Index column = 0;
    subtract_columns<4, true>(a, x, y, u, v, column);
    subtract_columns<1, true>(a, x, y, u, v, column);
  }

  /// Subtracts `factor` times `sums` from a row. If `Feeds`, adds `weight` times that to `next`.
  template <bool Feeds>
  static HWY_INLINE void update_row(T* row, T factor, const Vector* sums, T weight, Vector* next) {
    for (Index j = 0; j < chunk_vectors; ++j) {
      const Vector updated = hn::NegMulAdd(all(factor), sums[j], load(row + j * lanes));
      store(updated, row + j * lanes);
      if (Feeds) next[j] = hn::MulAdd(all(weight), updated, next[j]);
    }
  }

  /// Rows and reflectors go backwards through memory, which the processor does not foresee.
  static HWY_INLINE void prefetch(const T* row, Index length, const T* reflector, Index width) {
    constexpr Index line = 64 / sizeof(T);
    for (Index i = 0; i <= length; i += line) __builtin_prefetch(row + i);
    for (Index i = 0; i < width; i += line) __builtin_prefetch(reflector + i);
  }

  /// The pass that applies one reflector also takes the inner products for the next.
  static void reflect_chunk(T* rows, Index stride, const T* reflector, Index count, Index width,
                            Index room) {
    constexpr Index ahead = 4;
    Vector sums[chunk_vectors];
    Vector next[chunk_vectors];
    for (Index j = 0; j < chunk_vectors; ++j) next[j] = load(rows + j * lanes);
    for (Index i = 1; i < std::min(width, room); ++i) {
      for (Index j = 0; j < chunk_vectors; ++j) {
        next[j] = hn::MulAdd(all(reflector[i]), load(rows + i * stride + j * lanes), next[j]);
      }
    }
    for (;; rows -= stride, reflector -= width, ++room) {
      for (Index j = 0; j < chunk_vectors; ++j) sums[j] = next[j] * all(reflector[0]);
      Index i = 0;
      if (--count > 0) {
        const T* weights = reflector - width + 1;
        if (count > ahead) prefetch(rows - ahead * stride, chunk, reflector - ahead * width, width);
        for (Index j = 0; j < chunk_vectors; ++j) next[j] = load(rows - stride + j * lanes);
        update_row<true>(rows, 1, sums, weights[0], next);
        for (i = 1; i < std::min(width - 1, room); ++i) {
          update_row<true>(rows + i * stride, reflector[i], sums, weights[i], next);
        }
      }
      for (; i < std::min(width, room); ++i) {
        update_row<false>(rows + i * stride, i == 0 ? 1 : reflector[i], sums, 0, next);
      }
      if (count == 0) return;
    }
  }

  static Reflections<T> table() {
    return {dot, times, transpose_times, subtract_one, subtract_two, reflect_chunk, chunk};
  }
};

void fill_tables(std::tuple<Reflections<float>, Reflections<double>>& tables) {
  tables = {Loops<float>::table(), Loops<double>::table()};
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {

HWY_EXPORT(fill_tables);

template <class T>
T Reflections<T>::annihilate(T* x, T* v, Index length) const {
  using Limits = std::numeric_limits<T>;
  T tail = dot(x + 1, x + 1, length - 1);
  int exponent = 0;
  v[0] = 1;
  if (tail < Limits::min() / Limits::epsilon() || std::isinf(x[0] * x[0] + tail)) {
    T largest = 0;
    for (Index i = 1; i < length; ++i) largest = std::max(largest, std::abs(x[i]));
    if (largest == 0) {
      std::fill(v + 1, v + length, T{});
      return 0;
    }
    largest = std::max(largest, std::abs(x[0]));
    if (std::isfinite(largest)) exponent = std::ilogb(largest);
    for (Index i = 0; i < length; ++i) x[i] = std::scalbn(x[i], -exponent);
    tail = dot(x + 1, x + 1, length - 1);
  }
  const T image = -std::copysign(std::sqrt(x[0] * x[0] + tail), x[0]);
  const T tau = (image - x[0]) / image;
  const T scale = 1 / (x[0] - image);
  for (Index i = 1; i < length; ++i) v[i] = scale * x[i];
  std::fill(x + 1, x + length, T{});
  x[0] = exponent == 0 ? image : std::scalbn(image, exponent);
  return tau;
}

template <class T>
const Reflections<T>& reflections() {
  static const Reflections<T> table = [] {
    std::tuple<Reflections<float>, Reflections<double>> tables;
    HWY_DYNAMIC_DISPATCH(fill_tables)(tables);
    return std::get<Reflections<T>>(tables);
  }();
  return table;
}

template struct Reflections<float>;
template struct Reflections<double>;
template const Reflections<float>& reflections();
template const Reflections<double>& reflections();

}  // namespace tegula
#endif
