#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/strip_gelu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <array>
#include <numbers>

#include "kernels/cpu/exponential-inl.hpp"

// GELU and its slope in float32, from one exponential and one division. The coefficients are
// least-squares fits of the relative error, which stays near 1e-7.

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

using Floats = Vector<float>;

HWY_INLINE Floats all(double number) {
  return hn::Set(hn::ScalableTag<float>(), static_cast<float>(number));
}

/// The normal distribution at `x`. The far negative side keeps its digits, until they would be
/// subnormal.
struct Normal {
  HWY_INLINE explicit Normal(Floats x) {
    // 2^r for |r| <= 1/2.
    constexpr std::array powers{1.0F,        0.6931469F,   0.24022238F,
                                0.05550857F, 0.009671703F, 0.0013228928F};
    // The tail beyond a, times (a + 3) e^(a²/2), in a / (a + 3).
    constexpr std::array tails{1.5F,         -2.0904825F,   1.0690821F,  0.20696114F,  -0.2620427F,
                               -0.09991548F, -0.023901226F, 0.17162806F, -0.072482616F};
    const auto is_far = hn::Abs(x) > all(12.9);
    const auto a = hn::IfThenZeroElse(is_far, hn::Abs(x));
    const auto exponent = a * a * all(-std::numbers::log2e / 2);
    const auto whole = hn::Round(exponent);
    bell = polynomial(powers, exponent - whole) *
           hn::IfThenZeroElse(is_far, power_of_two<float>(whole));
    const auto share = all(1) / (a + all(3));
    const auto tail = polynomial(tails, a * share) * share * bell;
    below = hn::IfThenElse(x < all(0), tail, all(1) - tail);
  }

  Floats bell;   ///< e^(-x²/2)
  Floats below;  ///< The distribution function.
};

void add_gelu(StripTable& table) {
  table.set(Opcode::gelu, {DType::float32},
            on_vectors<float, 1>([](Floats x) HWY_ATTR { return x * Normal(x).below; }));
  table.set(Opcode::gelu_slope, {DType::float32}, on_vectors<float, 1>([](Floats x) HWY_ATTR {
              const Normal normal(x);
              const auto peak = all(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
              return hn::MulAdd(x * peak, normal.bell, normal.below);
            }));
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
HWY_EXPORT(add_gelu);
void add_gelu_strips(StripTable& table) { HWY_DYNAMIC_DISPATCH(add_gelu)(table); }
}  // namespace tegula
#endif
