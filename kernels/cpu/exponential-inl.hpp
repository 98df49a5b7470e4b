// The exponential function on vectors. Highway includes this file once for each instruction set.
#if defined(TEGULA_EXPONENTIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TEGULA_EXPONENTIAL_INL
#undef TEGULA_EXPONENTIAL_INL
#else
#define TEGULA_EXPONENTIAL_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <cmath>
#include <limits>

#include "kernels/cpu/strip_loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {

/// 2^k, for a whole `k` within the exponents of normal numbers.
template <class T>
HWY_INLINE Vector<T> power_of_two(Vector<T> k) {
  using Limits = std::numeric_limits<T>;
  const hn::ScalableTag<T> tag;
  const hn::RebindToUnsigned<decltype(tag)> bits;
  // The sum's lowest bits are the biased exponent.
  const auto biased = k + hn::Set(tag, 1 / Limits::epsilon() + (Limits::max_exponent - 1));
  return hn::BitCast(tag, hn::ShiftLeft<Limits::digits - 1>(hn::BitCast(bits, biased)));
}

/// The lowest coefficient comes first.
template <class T, std::size_t Count>
HWY_INLINE Vector<T> polynomial(const std::array<T, Count>& coefficients, Vector<T> x) {
  const hn::ScalableTag<T> tag;
  auto sum = hn::Set(tag, coefficients.back());
  HWY_UNROLL(16)
  for (std::size_t i = 2; i <= Count; ++i)
    sum = hn::MulAdd(sum, x, hn::Set(tag, coefficients[Count - i]));
  return sum;
}

#if HWY_NATIVE_FMA
template <class T, std::size_t Count>
constexpr std::array<T, Count> inverse_factorials() {
  std::array<T, Count> terms{1};
  double factorial = 1;
  for (std::size_t i = 1; i < Count; ++i) {
    factorial *= static_cast<double>(i);
    terms[i] = static_cast<T>(1 / factorial);
  }
  return terms;
}

/// e^x = 2^k e^r with |r| <= ln(2) / 2, within one unit in the last place.
template <class T>
struct SplitExponential {
  HWY_INLINE explicit SplitExponential(Vector<T> x) {
    constexpr bool is_double = sizeof(T) == 8;
    constexpr long double ln2 = 0.693147180559945309417232121458176568L;
    constexpr auto ln2_high = static_cast<T>(ln2);
    constexpr auto ln2_low = static_cast<T>(is_double ? 2.3190468138462996e-17 : ln2 - ln2_high);
    constexpr auto series = inverse_factorials < T, is_double ? 14 : 8 > ();
    const hn::ScalableTag<T> tag;
    k = hn::Round(x * hn::Set(tag, static_cast<T>(1 / ln2)));
    const auto r =
        hn::NegMulAdd(k, hn::Set(tag, ln2_low), hn::NegMulAdd(k, hn::Set(tag, ln2_high), x));
    rest = polynomial(series, r);
  }

  Vector<T> k;
  Vector<T> rest;  ///< e^r
};

/// Unlike glibc's it has no slow path for what underflows, which is common in a softmax.
template <class T>
HWY_INLINE Vector<T> exponential(Vector<T> x) {
  const hn::ScalableTag<T> tag;
  // Past this the result is 0 or infinite anyway. A NaN fails both comparisons, and stays.
  const auto limit = hn::Set(tag, sizeof(T) == 8 ? 750 : 105);
  x = hn::IfThenElse(x > limit, limit, hn::IfThenElse(x < hn::Neg(limit), hn::Neg(limit), x));
  const SplitExponential<T> split(x);
  // Two factors, since 2^k itself may be out of range.
  const auto half = hn::Floor(split.k * hn::Set(tag, T{0.5}));
  return split.rest * power_of_two<T>(half) * power_of_two<T>(split.k - half);
}

#else
template <class T>
HWY_INLINE Vector<T> exponential(Vector<T> x) {
  const hn::ScalableTag<T> tag;
  std::array<T, hn::MaxLanes(tag)> elements{};
  hn::StoreU(x, tag, elements.data());
  for (T& element : elements) element = std::exp(element);
  return hn::LoadU(tag, elements.data());
}
#endif

/// For an `x` of at most 0. Gives 0 where the result would be subnormal or nearly so: such numbers
/// are slow to compute with.
template <class T>
HWY_INLINE Vector<T> normal_exponential(Vector<T> x) {
  const auto is_far = x < hn::Set(hn::ScalableTag<T>(), sizeof(T) == 8 ? -700 : -80);
#if HWY_NATIVE_FMA
  const SplitExponential<T> split(hn::IfThenZeroElse(is_far, x));
  return hn::IfThenZeroElse(is_far, split.rest * power_of_two<T>(split.k));
#else
  return hn::IfThenZeroElse(is_far, exponential<T>(x));
#endif
}

}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
