#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/strip_math.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/exponential-inl.hpp"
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
