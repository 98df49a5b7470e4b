#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/strip_casts.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cmath>
#include <limits>

#include "base/half.hpp"
#include "kernels/cpu/strip_loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

/// Rounds towards zero, stops at the ends of the range, and turns NaN into 0.
template <class To, class From>
HWY_INLINE To saturate(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr auto low = static_cast<From>(Limits::min());
  constexpr From past_high = 2 * static_cast<From>(To{1} << (Limits::digits - 1));
  if (value > low && value < past_high) return static_cast<To>(value);
  return std::isnan(value) ? 0 : value > 0 ? Limits::max() : Limits::min();
}

template <class From, class To>
void add_cast(StripTable& table) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    table.set_cast(dtype_of<From>(), dtype_of<To>(),
                   on_lanes<From, To>([](From a) HWY_ATTR { return saturate<To>(a); }));
  } else if constexpr (!std::is_same_v<From, To>) {
    table.set_cast(dtype_of<From>(), dtype_of<To>(), on_lanes<From, To>([](From a) { return a; }));
  }
}

template <class From, class... To>
void add_casts_from(StripTable& table) {
  (add_cast<From, To>(table), ...);
}

template <class... Wide>
void add_casts_among(StripTable& table) {
  (add_casts_from<Wide, Wide...>(table), ...);
}

template <class... Narrow>
void add_casts_with_int32(StripTable& table) {
  (add_cast<Narrow, std::int32_t>(table), ...);
  add_casts_from<std::int32_t, Narrow...>(table);
}

/// The compiler would get there by a ladder of shuffles, at half the speed.
template <class To>
void convert_bytes(void* out, const void* a, const void* /*b*/, const void* /*c*/, Index count) {
  const hn::ScalableTag<To> tag;
  const hn::Rebind<std::uint8_t, decltype(tag)> bytes;
  const hn::Rebind<std::int32_t, decltype(tag)> wholes;
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); i += hn::Lanes(tag)) {
    const auto x = hn::PromoteTo(wholes, hn::LoadU(bytes, static_cast<const std::uint8_t*>(a) + i));
    if constexpr (sizeof(To) == 8) {
      hn::StoreU(hn::PromoteTo(tag, x), tag, static_cast<To*>(out) + i);
    } else {
      hn::StoreU(hn::ConvertTo(tag, x), tag, static_cast<To*>(out) + i);
    }
  }
}

HWY_INLINE std::uint32_t round_to_bfloat16(std::uint32_t bits) {
  const std::uint32_t nearest_even = (bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U;
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return is_nan ? (bits >> 16U) | 0x40U : nearest_even;
}

// Elsewhere Highway drops infinities and NaN, and truncates.
#if HWY_TARGET <= HWY_AVX2
template <bool Widen>
void convert_float16(void* out, const void* a, const void* /*b*/, const void* /*c*/, Index count) {
  const hn::ScalableTag<float> wide;
  const hn::Rebind<hwy::float16_t, decltype(wide)> narrow;
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); i += hn::Lanes(wide)) {
    if constexpr (Widen) {
      const auto halves = hn::LoadU(narrow, static_cast<const hwy::float16_t*>(a) + i);
      hn::StoreU(hn::PromoteTo(wide, halves), wide, static_cast<float*>(out) + i);
    } else {
      const auto floats = hn::LoadU(wide, static_cast<const float*>(a) + i);
      hn::StoreU(hn::DemoteTo(narrow, floats), narrow, static_cast<hwy::float16_t*>(out) + i);
    }
  }
}
#endif

void add_casts(StripTable& table) {
  using enum DType;
  using Half = std::uint16_t;
  add_casts_among<std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double>(table);
  add_casts_with_int32<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t>(table);
  table.set_cast(uint8, float32, convert_bytes<float>);
  table.set_cast(uint8, float64, convert_bytes<double>);
  table.set_cast(boolean, int32,
                 on_lanes<std::uint8_t, std::int32_t>([](std::uint8_t a) { return a != 0; }));
  table.set_cast(bfloat16, float32,
                 on_lanes<Half, float>([](Half a) { return float_from_bfloat16(a); }));
  table.set_cast(float32, bfloat16, on_lanes<float, Half>([](float a) HWY_ATTR {
                   return round_to_bfloat16(std::bit_cast<std::uint32_t>(a));
                 }));
#if HWY_TARGET <= HWY_AVX2
  table.set_cast(float16, float32, convert_float16<true>);
  table.set_cast(float32, float16, convert_float16<false>);
#endif
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
HWY_EXPORT(add_casts);
void add_cast_strips(StripTable& table) { HWY_DYNAMIC_DISPATCH(add_casts)(table); }
}  // namespace tegula
#endif
