#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <random>

#include "base/half.hpp"
#include "kernels/cpu/strip_table.hpp"

namespace tegula {
namespace {

constexpr Index sample_count = 64 * strip_padding;

/// The table for each instruction set that this processor has; plain C++ comes last.
std::vector<StripTable> tables() {
  std::vector<StripTable> all;
  const std::int64_t supported = hwy::SupportedTargets();
  for (const std::int64_t target : {HWY_AVX3, HWY_AVX2, HWY_STATIC_TARGET}) {
    if ((supported & target) == 0) continue;
    hwy::SetSupportedTargetsForTest(target);
    all.emplace_back();
  }
  hwy::SetSupportedTargetsForTest(0);
  return all;
}

/// Special values, then ordinary ones, then ones of every magnitude.
template <class T>
std::vector<T> samples(unsigned seed) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values;
  for (const T size : {T{0}, T{0.5}, T{1}, T{1.5}, T{2.5}, T{88.7F}, T{103.9F}, T{709.75}, T{745},
                       T{4e9}, Limits::denorm_min(), Limits::min(), Limits::max(),
                       Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {size, -size});
  }
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<T> unit(-1, 1);
  std::uniform_int_distribution<int> exponent(Limits::min_exponent - 20, Limits::max_exponent);
  while (values.size() < sample_count) {
    const bool is_ordinary = values.size() < sample_count * 3 / 4;
    values.push_back(std::ldexp(unit(random), exponent(random) % (is_ordinary ? 11 : 2000)));
  }
  std::shuffle(values.begin(), values.end(), random);
  return values;
}

template <class Out, class T>
std::vector<Out> apply(StripFunction function, const std::vector<T>& a, const std::vector<T>& b) {
  std::vector<Out> out(a.size());
  function(out.data(), a.data(), b.data(), nullptr, std::ssize(a));
  return out;
}

template <class T>
bool is_within(T actual, T expected, T units) {
  if (std::isnan(expected)) return std::isnan(actual);
  if (std::signbit(actual) != std::signbit(expected)) return false;
  const T unit = std::abs(expected) - std::nextafter(std::abs(expected), T{-1});
  return actual == expected ||
         (std::isfinite(expected) && std::abs(actual - expected) <= units * unit);
}

template <class T>
class Strips : public ::testing::Test {};
using Floats = ::testing::Types<float, double>;
TYPED_TEST_SUITE(Strips, Floats, );

TYPED_TEST(Strips, AgreeWithTheCLibraryOverTheWholeRangeWhereverAnElementLies) {
  using T = TypeParam;
  struct Case {
    Opcode op;
    long double (*expected)(long double);
    T units;
  };
  using enum Opcode;
  const std::vector<Case> cases{
      {exp, expl, 1},     {expm1, expm1l, 4}, {log, logl, 4},         {log1p, log1pl, 4},
      {log2, log2l, 2},   {log10, log10l, 2}, {sin, sinl, 4},         {cos, cosl, 4},
      {tan, tanl, 4},     {asin, asinl, 4},   {acos, acosl, 4},       {atan, atanl, 4},
      {sinh, sinhl, 4},   {cosh, coshl, 4},   {tanh, tanhl, 4},       {asinh, asinhl, 4},
      {acosh, acoshl, 4}, {atanh, atanhl, 4}, {erfc, erfcl, 4},       {sqrt, sqrtl, 1},
      {floor, floorl, 0}, {ceil, ceill, 0},   {round, nearbyintl, 0}, {trunc, truncl, 0},
      {abs, fabsl, 0}};
  const std::vector<T> x = samples<T>(1);
  std::vector<T> moved = x;
  std::reverse(moved.begin() + 1, moved.end());
  for (const StripTable& table : tables()) {
    for (const Case& one : cases) {
      const StripFunction function = table.find(one.op, dtype_of<T>(), dtype_of<T>());
      const std::vector<T> y = apply<T>(function, x, x);
      const std::vector<T> y_moved = apply<T>(function, moved, moved);
      for (std::size_t i = 0; i < x.size(); ++i) {
        const auto expected = static_cast<T>(one.expected(x[i]));
        if (is_within(y[i], expected, one.units) &&
            is_within(y_moved[(x.size() - i) % x.size()], y[i], T{0})) {
          continue;
        }
        ADD_FAILURE() << "case " << &one - cases.data() << " at " << x[i] << " gives " << y[i]
                      << ", not " << expected;
        break;
      }
    }
  }
}

TYPED_TEST(Strips, GiveTheSameExactResultsOnEveryInstructionSet) {
  using T = TypeParam;
  const std::vector<StripTable> all = tables();
  const std::vector<T> a = samples<T>(2);
  const std::vector<T> b = samples<T>(3);
  const auto on = [&](const StripTable& table, Opcode op, DType operand, DType result) {
    std::vector<std::uint64_t> out(sample_count);
    const StripFunction function = table.find(op, operand, result);
    if (function != nullptr) function(out.data(), a.data(), b.data(), a.data(), sample_count);
    // Which NaN comes out is up to the processor.
    for (Index i = 0; result == dtype_of<T>() && i < sample_count; ++i) {
      T* values = reinterpret_cast<T*>(out.data());
      if (std::isnan(values[i])) values[i] = std::numeric_limits<T>::quiet_NaN();
    }
    return out;
  };
  constexpr DType whole = sizeof(T) == 4 ? DType::int32 : DType::int64;
  constexpr DType natural = sizeof(T) == 4 ? DType::uint32 : DType::uint64;
  for (const StripTable& table : all) {
    for (const DType type : {dtype_of<T>(), whole, natural, DType::uint8}) {
      for (auto code = static_cast<int>(Opcode::where); code <= static_cast<int>(Opcode::sqrt);
           ++code) {
        const auto op = static_cast<Opcode>(code);
        EXPECT_TRUE(on(table, op, type, type) == on(all.back(), op, type, type)) << code;
      }
      for (auto code = 0; code < static_cast<int>(DType::object); ++code) {
        const auto to = static_cast<DType>(code);
        if (to == DType::float16) continue;
        EXPECT_TRUE(on(table, Opcode::cast, type, to) == on(all.back(), Opcode::cast, type, to))
            << name_of(type) << " to " << name_of(to);
      }
    }
  }
}

TEST(NarrowFloats, AreRoundedToTheNearestAndReadBackExactly) {
  const std::vector<float> x = samples<float>(4);
  for (const StripTable& table : tables()) {
    for (const DType narrow : {DType::float16, DType::bfloat16}) {
      const bool is_brain = narrow == DType::bfloat16;
      const auto bits =
          apply<std::uint16_t>(table.find(Opcode::cast, DType::float32, narrow), x, x);
      const auto back = apply<float>(table.find(Opcode::cast, narrow, DType::float32), bits, bits);
      for (std::size_t i = 0; i < x.size(); ++i) {
        const float expected = is_brain ? float_from_bfloat16(bfloat16_from(x[i]))
                                        : float_from_float16(float16_from(x[i]));
        ASSERT_TRUE(is_within(back[i], expected, 0.0F)) << x[i] << " as " << name_of(narrow);
      }
    }
  }
}

}  // namespace
}  // namespace tegula
