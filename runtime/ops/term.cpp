#include "ops/term.hpp"

#include "base/half.hpp"

namespace tegula {
namespace {

static_assert(std::endian::native == std::endian::little, "a constant is a word's first bytes");

Word bits_of(Scalar number, DType dtype) {
  switch (dtype) {
    case DType::boolean:
      return number.as<bool>() ? 1 : 0;
    case DType::float16:
      return float16_from(number.as<double>());
    case DType::bfloat16:
      return bfloat16_from(number.as<double>());
    case DType::float32:
      return std::bit_cast<std::uint32_t>(number.as<float>());
    case DType::float64:
      return std::bit_cast<Word>(number.as<double>());
    default:
      return number.as<Word>();
  }
}

/// The largest value of an integer type; a signed type's least is its complement.
std::uint64_t largest(DType dtype) {
  return ~std::uint64_t{0} >> (64 - 8 * size_of(dtype) + (is_signed_integer(dtype) ? 1 : 0));
}

Index least(DType dtype) {
  return is_signed_integer(dtype) ? static_cast<Index>(~largest(dtype)) : 0;
}

}  // namespace

DType working_type(DType dtype) {
  if (size_of(dtype) >= 4) return dtype;
  return is_floating(dtype) ? DType::float32 : DType::int32;
}

bool fits(Scalar number, DType dtype) {
  if (number.as<double>() < 0) return number.as<Index>() >= least(dtype);
  return number.as<std::uint64_t>() <= largest(dtype);
}

Term Term::input(Program& program, Index index, DType dtype) {
  return {program, program.add({.op = Opcode::input, .type = dtype, .immediate = index})};
}

Term Term::constant(Program& program, Scalar number, DType dtype) {
  const Word bits = bits_of(number, dtype);
  return {program, program.add({.op = Opcode::constant, .type = dtype, .immediate = bits})};
}

Term Term::emit(Opcode op, DType result, Slot second, Slot third) const {
  return {*program_, program_->add({op, result, {slot_, second, third}})};
}

Term Term::to(DType dtype) const {
  const DType from = type();
  if (from == dtype) return *this;
  // Pixels are common enough to have instructions of their own.
  if (from == DType::uint8 && dtype >= DType::float32) return emit(Opcode::cast, dtype);
  if (from != working_type(from)) return emit(Opcode::cast, working_type(from)).to(dtype);
  if (dtype == DType::boolean) return apply(Opcode::not_equal, like(0));
  if (dtype == working_type(dtype)) return emit(Opcode::cast, dtype);
  // Narrow floats are rounded once, from whichever float holds the value.
  if (is_floating(dtype)) {
    return (is_floating(from) ? *this : to(DType::float64)).emit(Opcode::cast, dtype);
  }
  Term value = *this;
  if (is_floating(from)) {
    value = apply(Opcode::maximum, like(least(dtype)));
    value = value.apply(Opcode::minimum, like(largest(dtype)));
  }
  return value.to(DType::int32).emit(Opcode::cast, dtype);
}

Term Term::apply(Opcode op) const { return emit(op, type()); }

Term Term::apply(Opcode op, Term other) const {
  return emit(op, is_comparison(op) ? DType::boolean : type(), other.slot_);
}

Term Term::choose(Term yes, Term no) const {
  return emit(Opcode::where, yes.type(), yes.slot_, no.slot_);
}

}  // namespace tegula
