#include "kernels/cpu/mergers.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/mergers.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cmath>
#include <functional>

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE T* plane(const Partials& partials, std::size_t index) {
  return reinterpret_cast<T*>(partials.planes[index]);
}

template <class T>
HWY_INLINE bool is_nan(T value) {
  return std::is_floating_point_v<T> && std::isnan(value);
}

template <class Beats>
struct Extreme {
  template <class T>
  HWY_INLINE T operator()(T a, T b) const {
    const T best = Beats{}(a, b) ? a : b;
    return is_nan(a) ? a : best;
  }
};

template <class T, class Combine>
void merge_values(const Partials& out, const Partials& left, const Partials& right, Index lanes) {
  T* result = plane<T>(out, 0);
  const T* a = plane<T>(left, 0);
  const T* b = plane<T>(right, 0);
  TEGULA_INDEPENDENT_LANES
  HWY_UNROLL(4)
  for (Index i = 0; i < lanes; ++i) result[i] = Combine{}(a[i], b[i]);
}

template <class T, class Beats>
void merge_positions(const Partials& out, const Partials& left, const Partials& right,
                     Index lanes) {
  const std::array values{plane<T>(out, 0), plane<T>(left, 0), plane<T>(right, 0)};
  const std::array places{plane<Index>(out, 1), plane<Index>(left, 1), plane<Index>(right, 1)};
  TEGULA_INDEPENDENT_LANES
  for (Index i = 0; i < lanes; ++i) {
    const T a = values[1][i];
    const T b = values[2][i];
    const Index a_place = places[1][i];
    const Index b_place = places[2][i];
    // Without short circuits, so that the loop has no branch.
    const int a_is_nan = is_nan(a);
    const int b_is_nan = is_nan(b);
    const int a_beats = Beats{}(a, b);
    const int b_beats = Beats{}(b, a);
    const int a_wins = a_beats | (a_is_nan & ~b_is_nan);
    const int b_wins = b_beats | (b_is_nan & ~a_is_nan);
    const int take_b = b_wins | (~a_wins & static_cast<int>(b_place < a_place));
    values[0][i] = take_b ? b : a;
    places[0][i] = take_b ? b_place : a_place;
  }
}

/// The update of Chan, Golub and LeVeque.
void merge_moments(const Partials& out, const Partials& left, const Partials& right, Index lanes) {
  const auto planes = [](const Partials& partials) HWY_ATTR {
    return std::array{plane<double>(partials, 0), plane<double>(partials, 1),
                      plane<double>(partials, 2)};
  };
  const auto [base, offset, squares] = planes(out);
  const auto [a_base, a_offset, a_squares] = planes(left);
  const auto [b_base, b_offset, b_squares] = planes(right);
  const double share =
      static_cast<double>(right.count) / static_cast<double>(left.count + right.count);
  const double weight = share * static_cast<double>(left.count);
  TEGULA_INDEPENDENT_LANES
  for (Index i = 0; i < lanes; ++i) {
    const double gap = (b_base[i] - a_base[i]) + (b_offset[i] - a_offset[i]);
    base[i] = a_base[i];
    offset[i] = a_offset[i] + gap * share;
    squares[i] = a_squares[i] + b_squares[i] + gap * gap * weight;
  }
}

/// `Wrapping` is the type in which to add and multiply.
template <class T, class Wrapping>
Merger choose_for_type(Reducer reducer) {
  switch (reducer) {
    case Reducer::sum:
      return merge_values<Wrapping, std::plus<>>;
    case Reducer::product:
      return merge_values<Wrapping, std::multiplies<>>;
    case Reducer::maximum:
      return merge_values<T, Extreme<std::greater<>>>;
    case Reducer::minimum:
      return merge_values<T, Extreme<std::less<>>>;
    case Reducer::first_maximum:
      return merge_positions<T, std::greater<>>;
    case Reducer::first_minimum:
      return merge_positions<T, std::less<>>;
    case Reducer::moments:
      break;
  }
  return merge_moments;
}

Merger choose_merger(Reducer reducer, DType dtype) {
  if (dtype == DType::float64) return choose_for_type<double, double>(reducer);
  return dtype == DType::int64 ? choose_for_type<std::int64_t, std::uint64_t>(reducer)
                               : choose_for_type<std::uint64_t, std::uint64_t>(reducer);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
HWY_EXPORT(choose_merger);
Merger merger_for(Reducer reducer, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_merger)(reducer, dtype);
}
}  // namespace tegula
#endif
