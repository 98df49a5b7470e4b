#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/strip_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <array>

#include "kernels/cpu/strip_loops-inl.hpp"

// The names of glibc's vector functions, which are within 4 units in the last place over the whole
// range. Highway's own are valid on parts of it only.
#undef TEGULA_LIBMVEC_DOUBLE
#undef TEGULA_LIBMVEC_FLOAT
#if HWY_ARCH_X86_64 && defined(__GLIBC__) && __GLIBC__ * 100 + __GLIBC_MINOR__ >= 235
#if HWY_TARGET == HWY_AVX3
#define TEGULA_LIBMVEC_DOUBLE(name) _ZGVeN8v_##name
#define TEGULA_LIBMVEC_FLOAT(name) _ZGVeN16v_##name##f
#elif HWY_TARGET == HWY_AVX2
#define TEGULA_LIBMVEC_DOUBLE(name) _ZGVdN4v_##name
#define TEGULA_LIBMVEC_FLOAT(name) _ZGVdN8v_##name##f
#endif
#endif

// clang-format off
#define TEGULA_FOR_LIBMVEC(DO) \
  DO(expm1) DO(log) DO(log1p) DO(sin) DO(cos) DO(tan) DO(asin) DO(acos) DO(atan) \
  DO(sinh) DO(cosh) DO(tanh) DO(asinh) DO(acosh) DO(atanh) DO(erfc)
#define TEGULA_DECLARE(name) \
  extern "C" RawDoubles TEGULA_LIBMVEC_DOUBLE(name)(RawDoubles); \
  extern "C" RawFloats TEGULA_LIBMVEC_FLOAT(name)(RawFloats);
#define TEGULA_ADD(name) \
  add_libmvec<double, TEGULA_LIBMVEC_DOUBLE(name)>(table, Opcode::name); \
  add_libmvec<float, TEGULA_LIBMVEC_FLOAT(name)>(table, Opcode::name);
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {

#ifdef TEGULA_LIBMVEC_DOUBLE
using RawDoubles = decltype(Vector<double>::raw);
using RawFloats = decltype(Vector<float>::raw);
TEGULA_FOR_LIBMVEC(TEGULA_DECLARE)
#endif

namespace {

#ifdef TEGULA_LIBMVEC_DOUBLE
template <class T, auto Function>
void add_libmvec(StripTable& table, Opcode op) {
  table.set(op, {dtype_of<T>()},
            on_vectors<T, 1>([](Vector<T> a) HWY_ATTR { return Vector<T>{Function(a.raw)}; }));
}
#endif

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

/// e^x = 2^k e^r with |r| <= ln(2) / 2, within one unit in the last place. Unlike glibc's it has no
/// slow path for what underflows, which is common in a softmax.
template <class T>
HWY_INLINE Vector<T> exponential(Vector<T> x) {
  constexpr bool is_double = sizeof(T) == 8;
  constexpr long double ln2 = 0.693147180559945309417232121458176568L;
  constexpr auto ln2_high = static_cast<T>(ln2);
  constexpr auto ln2_low = static_cast<T>(is_double ? 2.3190468138462996e-17 : ln2 - ln2_high);
  constexpr auto series = inverse_factorials < T, is_double ? 14 : 8 > ();
  const hn::ScalableTag<T> tag;
  // Past this the result is 0 or infinite anyway. A NaN fails both comparisons, and stays.
  const auto limit = hn::Set(tag, is_double ? 750 : 105);
  x = hn::IfThenElse(x > limit, limit, hn::IfThenElse(x < hn::Neg(limit), hn::Neg(limit), x));
  const auto k = hn::Round(x * hn::Set(tag, static_cast<T>(1 / ln2)));
  const auto r =
      hn::NegMulAdd(k, hn::Set(tag, ln2_low), hn::NegMulAdd(k, hn::Set(tag, ln2_high), x));
  auto sum = hn::Set(tag, series.back());
  for (std::size_t i = series.size() - 1; i-- > 0;) {
    sum = hn::MulAdd(sum, r, hn::Set(tag, series[i]));
  }
  // Two factors, since 2^k itself may be out of range.
  const auto half = hn::Floor(k * hn::Set(tag, T{0.5}));
  return sum * power_of_two<T>(half) * power_of_two<T>(k - half);
}

template <class T>
void add_exponential(StripTable& table) {
  table.set(Opcode::exp, {dtype_of<T>()},
            on_vectors<T, 1>([](Vector<T> a) HWY_ATTR { return exponential<T>(a); }));
}
#endif

void add_math([[maybe_unused]] StripTable& table) {
#if HWY_NATIVE_FMA
  add_exponential<float>(table);
  add_exponential<double>(table);
#endif
#ifdef TEGULA_LIBMVEC_DOUBLE
  TEGULA_FOR_LIBMVEC(TEGULA_ADD)
#endif
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
HWY_EXPORT(add_math);
void add_math_strips(StripTable& table) { HWY_DYNAMIC_DISPATCH(add_math)(table); }
}  // namespace tegula
#endif
