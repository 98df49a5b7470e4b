#pragma once

#include <tegula/scalar.hpp>

#include "kernels/program.hpp"

// Writes programs as expressions.

namespace tegula {

/// The type in which instructions compute for `dtype`: narrow types are widened to 32 bits.
DType working_type(DType dtype);

/// Whether an integer type holds a whole number.
bool fits(Scalar number, DType dtype);

/// One value of a program that is being written. Operands of one op have the same type.
class Term {
 public:
  Term(Program& program, Slot slot) : program_(&program), slot_(slot) {}
  static Term input(Program& program, Index index, DType dtype);
  /// `number` is rounded, or wrapped, to `dtype`.
  static Term constant(Program& program, Scalar number, DType dtype);

  Slot slot() const { return slot_; }
  DType type() const { return program_->view()[slot_].type; }
  /// A constant of this term's type.
  Term like(Scalar number) const { return constant(*program_, number, type()); }
  /// Converts between any two types, as `astype` does.
  Term to(DType dtype) const;
  Term widened() const { return to(working_type(type())); }

  Term apply(Opcode op) const;
  Term apply(Opcode op, Term other) const;
  /// This term is the condition.
  Term choose(Term yes, Term no) const;

 private:
  Term emit(Opcode op, DType result, Slot second = no_slot, Slot third = no_slot) const;

  Program* program_;
  Slot slot_;
};

}  // namespace tegula
