// Turns a lambda on elements or vectors into a strip function. Highway includes this file once for
// each instruction set, hence the guard that toggles.
#if defined(TEGULA_STRIP_LOOPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TEGULA_STRIP_LOOPS_INL
#undef TEGULA_STRIP_LOOPS_INL
#else
#define TEGULA_STRIP_LOOPS_INL
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/cpu/strip_table.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec<hn::ScalableTag<T>>;

/// `count`, rounded up to whole vectors of `T`, in a form that tells the compiler so.
template <class T>
HWY_INLINE std::size_t whole_vectors(Index count) {
  constexpr auto lanes = std::clamp<std::size_t>(HWY_MAX_BYTES / sizeof(T), 1, strip_padding);
  return (static_cast<std::size_t>(count) + lanes - 1) & ~(lanes - 1);
}

template <class T, std::size_t Arity, class Body>
void vector_loop(void* out, const void* a, const void* b, const void* /*c*/, Index count) {
  const hn::ScalableTag<T> tag;
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); i += hn::Lanes(tag)) {
    const auto x = hn::LoadU(tag, static_cast<const T*>(a) + i);
    if constexpr (Arity == 1) {
      hn::StoreU(Body{}(x), tag, static_cast<T*>(out) + i);
    } else {
      const auto y = hn::LoadU(tag, static_cast<const T*>(b) + i);
      hn::StoreU(Body{}(x, y), tag, static_cast<T*>(out) + i);
    }
  }
}

template <class T, class Out, class Body>
void lane_loop(void* out, const void* a, const void* b, const void* /*c*/, Index count) {
  const auto* x = static_cast<const T*>(a);
  [[maybe_unused]] const auto* y = static_cast<const T*>(b);
  const std::size_t end = whole_vectors<std::conditional_t<sizeof(T) < sizeof(Out), T, Out>>(count);
  TEGULA_INDEPENDENT_LANES
  for (std::size_t i = 0; i < end; ++i) {
    if constexpr (std::is_invocable_v<Body, T>) {
      static_cast<Out*>(out)[i] = static_cast<Out>(Body{}(x[i]));  // NOLINT(*-signed-char-misuse)
    } else {
      static_cast<Out*>(out)[i] = static_cast<Out>(Body{}(x[i], y[i]));
    }
  }
}

/// `body` takes `Arity` of Highway's vectors.
template <class T, std::size_t Arity, class Body>
StripFunction on_vectors(Body /*body*/) {
  return vector_loop<T, Arity, Body>;
}

/// `body` takes one or two elements, and the compiler vectorises it: for what Highway 1.0 lacks
/// for some types, or gets wrong in plain C++.
template <class T, class Out = T, class Body>
StripFunction on_lanes(Body /*body*/) {
  return lane_loop<T, Out, Body>;
}

}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
