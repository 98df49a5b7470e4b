#include <cmath>
#include <utility>

#include "base/half.hpp"
#include "kernels/cpu/strip_table.hpp"

// Strip functions that go element by element. Those for an instruction set replace some of them.

namespace tegula {
namespace {

using Half = std::uint16_t;

template <class T, class Out = T, class Body>
StripFunction on_elements(Body /*body*/) {
  return [](void* out, const void* a, const void* b, const void* /*c*/, Index count) {
    for (Index i = 0; i < count; ++i) {
      const T x = static_cast<const T*>(a)[i];
      if constexpr (std::is_invocable_v<Body, T>) {
        static_cast<Out*>(out)[i] = Body{}(x);
      } else {
        static_cast<Out*>(out)[i] = Body{}(x, static_cast<const T*>(b)[i]);
      }
    }
  };
}

/// Python's `divmod`. With a divisor of zero, integers give zeros, as in NumPy.
template <class T>
std::pair<T, T> divide_down(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    T rest = std::fmod(a, b);
    if (b == 0) return {a / b, rest};
    T quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) {
      rest += b;
      quotient -= 1;
    }
    // The quotient is whole but for the rounding of the division.
    const T whole = std::floor(quotient) + (quotient - std::floor(quotient) > T{0.5} ? 1 : 0);
    return {whole == 0 ? std::copysign(T{0}, a / b) : whole, std::copysign(rest, b)};
  } else {
    if (b == 0) return {0, 0};
    if constexpr (std::is_signed_v<T>) {
      if (b == -1) return {static_cast<T>(-static_cast<std::make_unsigned_t<T>>(a)), 0};
      if (a % b != 0 && (a < 0) != (b < 0)) return {a / b - 1, a % b + b};
    }
    return {a / b, a % b};
  }
}

/// A negative power is rounded towards zero, and is 0 for a base of 0.
template <class T>
T whole_power(T base, T exponent) {
  using Unsigned = std::make_unsigned_t<T>;
  if constexpr (std::is_signed_v<T>) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
  }
  Unsigned result = 1;
  auto factor = static_cast<Unsigned>(base);
  for (auto left = static_cast<Unsigned>(exponent); left != 0; left >>= 1U, factor *= factor) {
    if ((left & 1U) != 0) result *= factor;
  }
  return static_cast<T>(result);
}

template <float (*Widen)(Half)>
Half next_half(Half from, Half towards) {
  constexpr Half sign_bit = 0x8000;
  const float start = Widen(from);
  const float goal = Widen(towards);
  if (std::isnan(start)) return from;
  if (std::isnan(goal) || start == goal) return towards;
  if (start == 0) return static_cast<Half>((towards & sign_bit) | 1);
  return static_cast<Half>((start < goal) == (start > 0) ? from + 1 : from - 1);
}

template <class T>
void add_division(StripTable& table) {
  const auto type = {dtype_of<T>()};
  table.set(Opcode::floor_divide, type,
            on_elements<T>([](T a, T b) { return divide_down(a, b).first; }));
  table.set(Opcode::remainder, type,
            on_elements<T>([](T a, T b) { return divide_down(a, b).second; }));
  if constexpr (std::is_integral_v<T>) {
    table.set(Opcode::pow, type, on_elements<T>([](T a, T b) { return whole_power(a, b); }));
  }
}

template <class T>
void add_floats(StripTable& table) {
  const auto set = [&table](Opcode op, auto body) {
    table.set(op, {dtype_of<T>()}, on_elements<T>(body));
  };
  add_division<T>(table);
  set(Opcode::round, [](T a) { return std::nearbyint(a); });
  // clang-format off
#define TEGULA_UNARY(name) set(Opcode::name, [](T a) { return std::name(a); });
#define TEGULA_BINARY(name) set(Opcode::name, [](T a, T b) { return std::name(a, b); });
  TEGULA_UNARY(floor) TEGULA_UNARY(ceil) TEGULA_UNARY(trunc) TEGULA_UNARY(sqrt) TEGULA_UNARY(erfc)
  TEGULA_UNARY(exp) TEGULA_UNARY(expm1)
  TEGULA_UNARY(log) TEGULA_UNARY(log1p) TEGULA_UNARY(log2) TEGULA_UNARY(log10)
  TEGULA_UNARY(sin) TEGULA_UNARY(asin) TEGULA_UNARY(sinh) TEGULA_UNARY(asinh)
  TEGULA_UNARY(cos) TEGULA_UNARY(acos) TEGULA_UNARY(cosh) TEGULA_UNARY(acosh)
  TEGULA_UNARY(tan) TEGULA_UNARY(atan) TEGULA_UNARY(tanh) TEGULA_UNARY(atanh)
  TEGULA_BINARY(pow) TEGULA_BINARY(atan2) TEGULA_BINARY(hypot) TEGULA_BINARY(nextafter)
  // clang-format on
}

}  // namespace

void add_scalar_strips(StripTable& table) {
  using enum DType;
  add_division<std::int32_t>(table);
  add_division<std::uint32_t>(table);
  add_division<std::int64_t>(table);
  add_division<std::uint64_t>(table);
  add_floats<float>(table);
  add_floats<double>(table);
  table.set(Opcode::nextafter, {float16},
            on_elements<Half>([](Half a, Half b) { return next_half<float_from_float16>(a, b); }));
  table.set(Opcode::nextafter, {bfloat16},
            on_elements<Half>([](Half a, Half b) { return next_half<float_from_bfloat16>(a, b); }));
  table.set_cast(float16, float32,
                 on_elements<Half, float>([](Half a) { return float_from_float16(a); }));
  table.set_cast(float32, float16,
                 on_elements<float, Half>([](float a) { return float16_from(a); }));
  table.set_cast(float64, float16,
                 on_elements<double, Half>([](double a) { return float16_from(a); }));
  table.set_cast(float64, bfloat16,
                 on_elements<double, Half>([](double a) { return bfloat16_from(a); }));
}

}  // namespace tegula
