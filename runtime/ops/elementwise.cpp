#include <tegula/elementwise.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/formulas.hpp"
#include "ops/map.hpp"
#include "ops/promotion.hpp"

namespace tegula {
namespace {

using formulas::binary;
using formulas::swapped;
using formulas::unary;
using UnaryFormula = Term (*)(Term);
using BinaryFormula = Term (*)(Term, Term);

/// How a function gets from the type in which its operands meet to the one that it works in.
enum class Typing : std::uint8_t {
  any,
  no_bool,   ///< Refuses bool.
  counting,  ///< bool becomes int8.
  floating,  ///< Integers become the narrowest float that holds them.
  quotient,  ///< Integers become float64.
  shifting,  ///< As `counting`, and refuses floats.
  // These need no widening.
  bits,        ///< Refuses floats.
  truth,       ///< All become bool.
  float_bits,  ///< As `floating`.
};

DType type_for(std::string_view name, Typing typing, DType met) {
  if (typing == Typing::no_bool && met == DType::boolean) {
    refuse("{}: bool has no sign; use the logical functions, or astype first", name);
  }
  if ((typing == Typing::bits || typing == Typing::shifting) && is_floating(met)) {
    refuse("{}: the operands must be integers or bool, but they meet in {}", name, name_of(met));
  }
  switch (typing) {
    case Typing::counting:
    case Typing::shifting:
      return met == DType::boolean ? DType::int8 : met;
    case Typing::floating:
    case Typing::float_bits:
      return floating_type(met);
    case Typing::quotient:
      return is_floating(met) ? met : DType::float64;
    case Typing::truth:
      return DType::boolean;
    default:
      return met;
  }
}

Term prepared(Term x, Typing typing) { return typing >= Typing::bits ? x : x.widened(); }

/// Each op rounds to its own type, so that fusing it with the next changes nothing.
Term rounded(Term result, DType dtype) {
  return result.type() == DType::boolean ? result : result.to(dtype);
}

Tensor map_one(std::string_view name, Typing typing, UnaryFormula formula, Tensor x) {
  const Call call(name, x);
  const DType dtype = type_for(name, typing, element_type(name, x));
  MapBuilder map(name);
  const Term input = prepared(map.operand(std::move(x), dtype), typing);
  return call.returns(map.finish(rounded(formula(input), dtype)));
}

/// Takes the operands' tensors.
Tensor map_two(std::string_view name, Typing typing, BinaryFormula formula, Operand& x1,
               Operand& x2) {
  const Call call(name, x1, x2);
  DType dtype = type_for(name, typing, TypeMeeting(name).with(x1).with(x2).result());
  const bool floats_each = typing == Typing::floating || typing == Typing::float_bits;
  if (floats_each && !x1.is_number() && !x2.is_number()) {
    dtype = promote(floating_type(x1.tensor().dtype()), floating_type(x2.tensor().dtype()));
  }
  MapBuilder map(name);
  const Term left = prepared(map.operand(std::move(x1), dtype), typing);
  const Term right = prepared(map.operand(std::move(x2), dtype), typing);
  return call.returns(map.finish(rounded(formula(left, right), dtype)));
}

Tensor map_unchanged(std::string_view name, Tensor x) {
  const Call call(name, x);
  element_type(name, x);
  return call.returns(std::move(x));
}

Tensor map_rounding(std::string_view name, UnaryFormula formula, Tensor x) {
  if (!is_floating(element_type(name, x))) return map_unchanged(name, std::move(x));
  return map_one(name, Typing::any, formula, std::move(x));
}

DType own_type(const Operand& x) { return x.is_number() ? x.number().dtype() : x.tensor().dtype(); }

bool is_out_of_range(const Operand& x, DType dtype) {
  return x.is_number() && is_integer(own_type(x)) && is_integer(dtype) && !fits(x.number(), dtype);
}

/// Compares integers exactly even where no type holds both.
Tensor compare(std::string_view name, BinaryFormula formula, Operand& x1, Operand& x2) {
  const DType met = TypeMeeting(name).with(x1).with(x2).result();
  const std::array types{own_type(x1), own_type(x2)};
  const bool is_lossy = is_floating(met) && is_integer(types[0]) && is_integer(types[1]);
  if (!is_lossy && !is_out_of_range(x1, met) && !is_out_of_range(x2, met)) {
    return map_two(name, Typing::any, formula, x1, x2);
  }
  const Call call(name, x1, x2);
  // Rounding to float64 keeps their order. Where it makes them equal, their signs are alike, and
  // the bits decide.
  MapBuilder map(name);
  const Term left = map.operand(std::move(x1), types[0]);
  const Term right = map.operand(std::move(x2), types[1]);
  const std::array rough{left.to(DType::float64), right.to(DType::float64)};
  const std::array bits{left.to(DType::uint64), right.to(DType::uint64)};
  const std::array answers{formula(bits[0], bits[1]), formula(rough[0], rough[1])};
  const Term are_close = rough[0].apply(Opcode::equal, rough[1]);
  return call.returns(map.finish(are_close.choose(answers[0], answers[1])));
}

}  // namespace

Tensor astype(Tensor x, DType dtype) {
  const Call call("astype", x, dtype);
  if (dtype == DType::object) refuse("astype: elements cannot become an object");
  MapBuilder map("astype");
  return call.returns(map.finish(map.operand(std::move(x), dtype)));
}

Tensor where(Operand condition, Operand x1, Operand x2) {
  const Call call("where", condition, x1, x2);
  const DType dtype = TypeMeeting("where").with(x1).with(x2).result();
  MapBuilder map("where");
  const Term holds = map.operand(std::move(condition), DType::boolean);
  const Term yes = map.operand(std::move(x1), dtype);
  return call.returns(map.finish(holds.choose(yes, map.operand(std::move(x2), dtype))));
}

Tensor clip(Tensor x, ClipOptions bounds) {
  const Call call("clip", x, bounds.min, bounds.max);
  TypeMeeting meeting("clip");
  meeting.with(element_type("clip", x));
  if (bounds.min) meeting.with(*bounds.min);
  if (bounds.max) meeting.with(*bounds.max);
  const DType dtype = meeting.result();
  // A bound beyond the type's range, on its own side, holds already.
  const auto binds = [dtype](const std::optional<Operand>& bound, double side) {
    return bound && !(is_out_of_range(*bound, dtype) && bound->number().as<double>() * side > 0);
  };
  const bool has_min = binds(bounds.min, -1);
  const bool has_max = binds(bounds.max, 1);
  if (!has_min && !has_max) return call.returns(astype(std::move(x), dtype));
  MapBuilder map("clip");
  Term value = map.operand(std::move(x), dtype).widened();
  const auto limit = [&](Opcode op, Operand& bound) {
    value = value.apply(op, map.operand(std::move(bound), dtype).widened());
  };
  if (has_min) limit(Opcode::maximum, *bounds.min);
  if (has_max) limit(Opcode::minimum, *bounds.max);
  return call.returns(map.finish(value.to(dtype)));
}

Tensor pow(Operand x1, Operand x2) {
  const DType dtype =
      type_for("pow", Typing::counting, TypeMeeting("pow").with(x1).with(x2).result());
  const auto exponent = x2.number().as<double>();
  if (x2.is_number() && exponent < 0 && is_integer(dtype)) {
    refuse("pow: integers cannot be raised to the negative power {}; convert them with astype",
           exponent);
  }
  const UnaryFormula shortcut = exponent == 2     ? formulas::square
                                : exponent == 0.5 ? unary<Opcode::sqrt>
                                : exponent == -1  ? formulas::reciprocal
                                                  : nullptr;
  if (!x2.is_number() || shortcut == nullptr) {
    return map_two("pow", Typing::counting, binary<Opcode::pow>, x1, x2);
  }
  const Call call("pow", x1, x2);
  MapBuilder map("pow");
  return call.returns(map.finish(shortcut(map.operand(std::move(x1), dtype).widened()).to(dtype)));
}

Tensor positive(Tensor x) {
  const Call call("positive", x);
  type_for("positive", Typing::no_bool, element_type("positive", x));
  return call.returns(std::move(x));
}

Tensor real(Tensor x) { return map_unchanged("real", std::move(x)); }
Tensor conj(Tensor x) { return map_unchanged("conj", std::move(x)); }

// The rest differ only in their names, typings and formulas.
// clang-format off
#define TEGULA_UNARY(name, typing, formula) \
  Tensor name(Tensor x) { return map_one(#name, Typing::typing, formula, std::move(x)); }
#define TEGULA_BINARY(name, typing, formula) \
  Tensor name(Operand x1, Operand x2) { return map_two(#name, Typing::typing, formula, x1, x2); }
#define TEGULA_FLOATING(name) TEGULA_UNARY(name, floating, unary<Opcode::name>)
#define TEGULA_ROUNDING(name) \
  Tensor name(Tensor x) { return map_rounding(#name, unary<Opcode::name>, std::move(x)); }
#define TEGULA_COMPARISON(name, formula) \
  Tensor name(Operand x1, Operand x2) { return compare(#name, formula, x1, x2); }

TEGULA_BINARY(add, any, binary<Opcode::add>)
TEGULA_BINARY(subtract, no_bool, binary<Opcode::subtract>)
TEGULA_BINARY(multiply, any, binary<Opcode::multiply>)
TEGULA_BINARY(divide, quotient, binary<Opcode::divide>)
TEGULA_BINARY(floor_divide, counting, binary<Opcode::floor_divide>)
TEGULA_BINARY(remainder, counting, binary<Opcode::remainder>)
TEGULA_BINARY(maximum, any, binary<Opcode::maximum>)
TEGULA_BINARY(minimum, any, binary<Opcode::minimum>)
TEGULA_BINARY(atan2, floating, binary<Opcode::atan2>)
TEGULA_BINARY(hypot, floating, binary<Opcode::hypot>)
TEGULA_BINARY(copysign, floating, binary<Opcode::copysign>)
TEGULA_BINARY(nextafter, float_bits, binary<Opcode::nextafter>)
TEGULA_BINARY(logaddexp, floating, formulas::logaddexp)
TEGULA_BINARY(logical_and, truth, binary<Opcode::bitwise_and>)
TEGULA_BINARY(logical_or, truth, binary<Opcode::bitwise_or>)
TEGULA_BINARY(logical_xor, truth, binary<Opcode::bitwise_xor>)
TEGULA_BINARY(bitwise_and, bits, binary<Opcode::bitwise_and>)
TEGULA_BINARY(bitwise_or, bits, binary<Opcode::bitwise_or>)
TEGULA_BINARY(bitwise_xor, bits, binary<Opcode::bitwise_xor>)
TEGULA_BINARY(bitwise_left_shift, shifting, binary<Opcode::left_shift>)
TEGULA_BINARY(bitwise_right_shift, shifting, binary<Opcode::right_shift>)

TEGULA_UNARY(negative, no_bool, unary<Opcode::negative>)
TEGULA_UNARY(abs, any, formulas::abs)
TEGULA_UNARY(sign, no_bool, formulas::sign)
TEGULA_UNARY(square, counting, formulas::square)
TEGULA_UNARY(relu, any, formulas::relu)
TEGULA_UNARY(reciprocal, floating, formulas::reciprocal)
TEGULA_UNARY(erf, floating, formulas::erf)
TEGULA_UNARY(sigmoid, floating, formulas::sigmoid)
TEGULA_UNARY(gelu, floating, formulas::gelu)
TEGULA_UNARY(isnan, floating, formulas::isnan)
TEGULA_UNARY(isinf, floating, formulas::isinf)
TEGULA_UNARY(isfinite, floating, formulas::isfinite)
TEGULA_UNARY(signbit, floating, formulas::signbit)
TEGULA_UNARY(logical_not, truth, formulas::invert)
TEGULA_UNARY(bitwise_invert, bits, formulas::invert)

TEGULA_FLOATING(sqrt) TEGULA_FLOATING(exp) TEGULA_FLOATING(expm1)
TEGULA_FLOATING(log) TEGULA_FLOATING(log1p) TEGULA_FLOATING(log2) TEGULA_FLOATING(log10)
TEGULA_FLOATING(sin) TEGULA_FLOATING(asin) TEGULA_FLOATING(sinh) TEGULA_FLOATING(asinh)
TEGULA_FLOATING(cos) TEGULA_FLOATING(acos) TEGULA_FLOATING(cosh) TEGULA_FLOATING(acosh)
TEGULA_FLOATING(tan) TEGULA_FLOATING(atan) TEGULA_FLOATING(tanh) TEGULA_FLOATING(atanh)
TEGULA_ROUNDING(floor) TEGULA_ROUNDING(ceil) TEGULA_ROUNDING(trunc) TEGULA_ROUNDING(round)

TEGULA_COMPARISON(equal, binary<Opcode::equal>)
TEGULA_COMPARISON(not_equal, binary<Opcode::not_equal>)
TEGULA_COMPARISON(less, binary<Opcode::less>)
TEGULA_COMPARISON(less_equal, binary<Opcode::less_equal>)
TEGULA_COMPARISON(greater, swapped<Opcode::less>)
TEGULA_COMPARISON(greater_equal, swapped<Opcode::less_equal>)
// clang-format on

}  // namespace tegula
