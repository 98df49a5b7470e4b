#include "ops/formulas.hpp"

#include <limits>
#include <numbers>

namespace tegula::formulas {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Term operator+(Term x, Term y) { return x.apply(Opcode::add, y); }
Term operator-(Term x, Term y) { return x.apply(Opcode::subtract, y); }
Term operator*(Term x, Term y) { return x.apply(Opcode::multiply, y); }
Term operator<(Term x, Term y) { return x.apply(Opcode::less, y); }
Term exp_of_minus(Term x) { return x.apply(Opcode::negative).apply(Opcode::exp); }

// With erfc, the far negative side keeps its digits.
Term normal_distribution(Term x) {
  return (x * x.like(-1 / std::numbers::sqrt2)).apply(Opcode::erfc) * x.like(0.5);
}

}  // namespace

Term abs(Term x) { return is_unsigned_integer(x.type()) ? x : x.apply(Opcode::abs); }

Term sign(Term x) {
  const Term zero = x.like(0);
  // Of what is left, a NaN stays and both zeros become +0.
  const Term rest = (x < zero).choose(x.like(-1), abs(x));
  return (zero < x).choose(x.like(1), rest);
}

Term square(Term x) { return x * x; }

Term reciprocal(Term x) { return x.like(1).apply(Opcode::divide, x); }

Term relu(Term x) { return x.apply(Opcode::maximum, x.like(0)); }

Term erf(Term x) {
  // Below 1/2, where 1 - erfc loses digits, this many terms of Taylor's series give them all.
  const int last = x.type() == DType::float32 ? 6 : 12;
  const auto coefficient = [x](int k) {
    double factor = 2 * std::numbers::inv_sqrtpi / (2 * k + 1);
    for (int i = 1; i <= k; ++i) factor /= -i;
    return x.like(factor);
  };
  const Term squared = x * x;
  Term series = coefficient(last);
  for (int k = last - 1; k >= 0; --k) {
    series = series * squared;
    series = series + coefficient(k);
  }
  const Term near = series * x;
  const Term size = abs(x);
  const Term tail = size.apply(Opcode::erfc);
  const Term far = (x.like(1) - tail).apply(Opcode::copysign, x);
  return (size < x.like(0.5)).choose(near, far);
}

Term sigmoid(Term x) { return reciprocal(exp_of_minus(x) + x.like(1)); }

Term gelu(Term x) {
  return x.type() == DType::float32 ? x.apply(Opcode::gelu) : x * normal_distribution(x);
}

Term gelu_slope(Term x) {
  if (x.type() == DType::float32) return x.apply(Opcode::gelu_slope);
  const Term bell = (x * x * x.like(-0.5)).apply(Opcode::exp);
  const Term excess = x * bell * x.like(std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  return normal_distribution(x) + excess;
}

Term logaddexp(Term x, Term y) {
  const Term distance = abs(x - y);
  // Equal infinities are no distance apart.
  const Term gap = x.apply(Opcode::equal, y).choose(x.like(0), distance);
  const Term excess = exp_of_minus(gap).apply(Opcode::log1p);
  return x.apply(Opcode::maximum, y) + excess;
}

Term isnan(Term x) { return x.apply(Opcode::not_equal, x); }

Term isinf(Term x) { return abs(x).apply(Opcode::equal, x.like(infinity)); }

Term isfinite(Term x) { return abs(x).apply(Opcode::less, x.like(infinity)); }

Term signbit(Term x) { return x.like(1).apply(Opcode::copysign, x).apply(Opcode::less, x.like(0)); }

Term invert(Term x) { return x.apply(Opcode::bitwise_xor, x.like(-1)); }

}  // namespace tegula::formulas
