#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/strip_arithmetic.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <cmath>

#include "kernels/cpu/strip_loops-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

using Types = std::initializer_list<DType>;

template <class T>
void select(void* out, const void* condition, const void* a, const void* b, Index count) {
  const std::size_t end = whole_vectors<std::uint8_t>(count);
  TEGULA_INDEPENDENT_LANES
  for (std::size_t i = 0; i < end; ++i) {
    // Both are read first, so that the choice needs no branch.
    const T yes = static_cast<const T*>(a)[i];
    const T no = static_cast<const T*>(b)[i];
    static_cast<T*>(out)[i] = static_cast<const std::uint8_t*>(condition)[i] != 0 ? yes : no;
  }
}

/// What depends on the size of the elements alone.
template <class T>
void add_bitwise(StripTable& table, Types types) {
  using V = Vector<T>;
  table.set(Opcode::where, types, select<T>);
  table.set(Opcode::bitwise_and, types, on_vectors<T, 2>([](V a, V b) HWY_ATTR { return a & b; }));
  table.set(Opcode::bitwise_or, types, on_vectors<T, 2>([](V a, V b) HWY_ATTR { return a | b; }));
  table.set(Opcode::bitwise_xor, types, on_vectors<T, 2>([](V a, V b) HWY_ATTR { return a ^ b; }));
}

/// What signed integers share with the unsigned `T`, and floats do in the same words.
template <class T>
void add_ring(StripTable& table, Types types) {
  using V = Vector<T>;
  table.set(Opcode::add, types, on_vectors<T, 2>([](V a, V b) HWY_ATTR { return a + b; }));
  table.set(Opcode::subtract, types, on_vectors<T, 2>([](V a, V b) HWY_ATTR { return a - b; }));
  table.set(Opcode::negative, types, on_lanes<T>([](T a) { return -a; }));
  table.set(Opcode::equal, types, on_lanes<T, std::uint8_t>([](T a, T b) { return a == b; }));
  table.set(Opcode::not_equal, types, on_lanes<T, std::uint8_t>([](T a, T b) { return a != b; }));
}

template <class T>
void add_order(StripTable& table) {
  const Types type{dtype_of<T>()};
  table.set(Opcode::less, type, on_lanes<T, std::uint8_t>([](T a, T b) { return a < b; }));
  table.set(Opcode::less_equal, type, on_lanes<T, std::uint8_t>([](T a, T b) { return a <= b; }));
  // Whichever is a NaN comes through.
  table.set(Opcode::maximum, type, on_lanes<T>([](T a, T b) {
              const T larger = a > b ? a : b;
              return std::is_floating_point_v<T> && std::isnan(a) ? a : larger;
            }));
  table.set(Opcode::minimum, type, on_lanes<T>([](T a, T b) {
              const T smaller = a < b ? a : b;
              return std::is_floating_point_v<T> && std::isnan(a) ? a : smaller;
            }));
}

template <class Signed>
void add_integers(StripTable& table) {
  using T = std::make_unsigned_t<Signed>;
  constexpr T bits = 8 * sizeof(T);
  const Types both{dtype_of<Signed>(), dtype_of<T>()};
  add_ring<T>(table, both);
  add_order<Signed>(table);
  add_order<T>(table);
  table.set(Opcode::multiply, both, on_lanes<T>([](T a, T b) { return a * b; }));
  table.set(Opcode::abs, {dtype_of<Signed>()},
            on_lanes<T>([](T a) { return static_cast<Signed>(a) < 0 ? -a : a; }));
  // A negative or too large a shift moves every bit out, as in NumPy.
  table.set(Opcode::left_shift, both, on_lanes<T>([](T a, T b) { return b < bits ? a << b : 0; }));
  table.set(Opcode::right_shift, {dtype_of<T>()},
            on_lanes<T>([](T a, T b) { return b < bits ? a >> b : 0; }));
  table.set(Opcode::right_shift, {dtype_of<Signed>()},
            on_lanes<T>([](T a, T b) { return static_cast<Signed>(a) >> std::min(b, bits - 1); }));
}

template <class T>
void add_floats(StripTable& table) {
  using V = Vector<T>;
  const Types type{dtype_of<T>()};
  add_ring<T>(table, type);
  add_order<T>(table);
  table.set(Opcode::multiply, type, on_vectors<T, 2>([](V a, V b) HWY_ATTR { return a * b; }));
  table.set(Opcode::divide, type, on_vectors<T, 2>([](V a, V b) HWY_ATTR { return a / b; }));
  table.set(Opcode::abs, type, on_lanes<T>([](T a) { return std::abs(a); }));
  table.set(Opcode::copysign, type, on_lanes<T>([](T a, T b) { return std::copysign(a, b); }));
#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  table.set(Opcode::sqrt, type, on_vectors<T, 1>([](V a) HWY_ATTR { return hn::Sqrt(a); }));
  table.set(Opcode::floor, type, on_vectors<T, 1>([](V a) HWY_ATTR { return hn::Floor(a); }));
  table.set(Opcode::ceil, type, on_vectors<T, 1>([](V a) HWY_ATTR { return hn::Ceil(a); }));
  table.set(Opcode::trunc, type, on_vectors<T, 1>([](V a) HWY_ATTR { return hn::Trunc(a); }));
  table.set(Opcode::round, type, on_vectors<T, 1>([](V a) HWY_ATTR { return hn::Round(a); }));
#endif
}

void add_arithmetic(StripTable& table) {
  using enum DType;
  add_bitwise<std::uint8_t>(table, {boolean, int8, uint8});
  add_bitwise<std::uint16_t>(table, {int16, uint16, float16, bfloat16});
  add_bitwise<std::uint32_t>(table, {int32, uint32, float32});
  add_bitwise<std::uint64_t>(table, {int64, uint64, float64});
  add_integers<std::int32_t>(table);
  add_integers<std::int64_t>(table);
  add_floats<float>(table);
  add_floats<double>(table);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
HWY_EXPORT(add_arithmetic);
void add_arithmetic_strips(StripTable& table) { HWY_DYNAMIC_DISPATCH(add_arithmetic)(table); }
}  // namespace tegula
#endif
