#include "job/arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "job/literals.hpp"
#include "job/values.hpp"

namespace tegula::job {
namespace {

using Wide = __int128;

Index narrow(Wide value) {
  if (value < INT64_MIN || value > INT64_MAX) fail_overflow();
  return static_cast<Index>(value);
}

/// The remainder that has the divisor's sign.
Wide modulo(Wide a, Wide b) {
  const Wide rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

double modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;
}

/// Consistent with `modulo`, which floor(a / b) is not: 1 // 0.1 is 9.
double floor_divide(double a, double b) {
  const double rest = std::fmod(a, b);
  const double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  if (quotient == 0) return std::copysign(0.0, a / b);
  const double below = std::floor(quotient);
  return quotient - below > 0.5 ? below + 1 : below;
}

Index power(Index base, Index exponent) {
  Index result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrow(Wide{result} * base);
    if (exponent > 1) base = narrow(Wide{base} * base);
  }
  return result;
}

double power(double base, double exponent) {
  const double result = std::pow(base, exponent);
  if (std::isfinite(result) || !std::isfinite(base) || !std::isfinite(exponent)) return result;
  if (base == 0) fail("zero cannot be raised to a negative power");
  if (std::isnan(result)) fail("a negative number has no real power with a fraction");
  fail("the power is too large for a float");
}

Index shift(Operator op, Index value, Index count) {
  if (count < 0) fail("a shift count cannot be negative");
  if (op == Operator::shift_right) return value >> std::min<Index>(count, 63);
  return narrow(value * (Wide{1} << std::min<Index>(count, 64)));
}

std::optional<Dynamic> compute_real(Operator op, double a, double b) {
  switch (op) {
    case Operator::add:
      return a + b;
    case Operator::subtract:
      return a - b;
    case Operator::multiply:
      return a * b;
    case Operator::divide:
      return a / b;
    case Operator::floor_divide:
      return floor_divide(a, b);
    case Operator::remainder:
      return modulo(a, b);
    case Operator::power:
      return power(a, b);
    default:
      return std::nullopt;
  }
}

std::optional<Dynamic> compute_whole(Operator op, Index a, Index b) {
  constexpr Index exact_in_double = Index{1} << 53;
  switch (op) {
    case Operator::add:
      return narrow(Wide{a} + b);
    case Operator::subtract:
      return narrow(Wide{a} - b);
    case Operator::multiply:
      return narrow(Wide{a} * b);
    case Operator::floor_divide:
      return narrow((a - modulo(Wide{a}, Wide{b})) / b);
    case Operator::remainder:
      return narrow(modulo(Wide{a}, Wide{b}));
    case Operator::shift_left:
    case Operator::shift_right:
      return shift(op, a, b);
    case Operator::bit_and:
      return a & b;
    case Operator::bit_xor:
      return a ^ b;
    case Operator::bit_or:
      return a | b;
    default:
      break;
  }
  if (op == Operator::power && b >= 0) return power(a, b);
  const bool exact = std::max(a, b) <= exact_in_double && std::min(a, b) >= -exact_in_double;
  if (op == Operator::divide && !exact) return static_cast<double>(static_cast<long double>(a) / b);
  return compute_real(op, static_cast<double>(a), static_cast<double>(b));
}

Index round_whole(Index whole, Index digits) {
  Wide unit = 1;
  for (Index i = std::max<Index>(digits, -20); i < 0; ++i) unit *= 10;
  const Wide rest = modulo(Wide{whole}, unit);
  const Wide below = whole - rest;
  const bool up = 2 * rest > unit || (2 * rest == unit && below / unit % 2 != 0);
  return narrow(up ? below + unit : below);
}

}  // namespace

std::optional<Dynamic> compute(Operator op, const Dynamic& left, const Dynamic& right) {
  const bool divides = op >= Operator::divide && op <= Operator::remainder;
  if (divides && real_of(right) == 0) fail("division by zero");
  if (!is_whole(left) || !is_whole(right)) return compute_real(op, real_of(left), real_of(right));
  std::optional<Dynamic> result = compute_whole(op, whole_of(left), whole_of(right));
  const bool on_bits = op >= Operator::bit_and && op <= Operator::bit_or;
  if (on_bits && left.as<bool>() != nullptr && right.as<bool>() != nullptr)
    return truth_of(*result);
  return result;
}

Index truncate(double real) {
  if (!std::isfinite(real)) fail("{} is not a whole number", real);
  if (real < -0x1p63 || real >= 0x1p63) fail_overflow();
  return static_cast<Index>(real);
}

Dynamic round_to_digits(const Dynamic& number, Index digits) {
  if (is_whole(number)) return round_whole(whole_of(number), digits);
  constexpr Index most_digits = 330;  // Past this, every double rounds to itself or to zero.
  const double real = real_of(number);
  if (!std::isfinite(real) || digits > most_digits) return real;
  // Through decimal text, which rounds the exact value: round(2.675, 2) is 2.67.
  if (digits >= 0) return *read_real_number(fmt::format("{:.{}f}", real, digits));
  const long double unit = std::pow(10.0L, -std::max(digits, -most_digits));
  return static_cast<double>(std::nearbyint(real / unit) * unit);
}

}  // namespace tegula::job
