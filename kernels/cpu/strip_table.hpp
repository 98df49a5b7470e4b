#pragma once

#include <array>
#include <initializer_list>

#include "kernels/program.hpp"

namespace tegula {

/// A strip function may read and write up to the next multiple of this many elements. So it needs
/// no second loop for the last few, and an element's result cannot depend on its position.
constexpr Index strip_padding = 64;

/// One instruction on `count` elements. `out` may be an operand whose elements have the same size.
using StripFunction = void (*)(void* out, const void* a, const void* b, const void* c, Index count);

/// The strip functions for this processor.
class StripTable {
 public:
  /// Asks Highway for the best instruction set.
  StripTable();

  void set(Opcode op, std::initializer_list<DType> operand_types, StripFunction function) {
    for (const DType type : operand_types) rows_[row(op, type)][column(type)] = function;
  }
  void set_cast(DType from, DType to, StripFunction function) {
    rows_[row(Opcode::cast, to)][column(from)] = function;
  }
  /// `operand` is the instruction's `operand_type`. Null if there is no such function.
  StripFunction find(Opcode op, DType operand, DType result) const {
    return rows_[row(op, result)][column(operand)];
  }

 private:
  static constexpr auto type_count = static_cast<std::size_t>(DType::object);
  static std::size_t column(DType type) { return static_cast<std::size_t>(type); }
  static std::size_t row(Opcode op, DType result) {
    return op == Opcode::cast ? opcode_count + column(result) : static_cast<std::size_t>(op);
  }

  std::array<std::array<StripFunction, type_count>, opcode_count + type_count> rows_{};
};

void add_arithmetic_strips(StripTable& table);
void add_cast_strips(StripTable& table);
void add_gelu_strips(StripTable& table);
void add_math_strips(StripTable& table);
/// Those that go element by element, and so are alike for all instruction sets.
void add_scalar_strips(StripTable& table);

inline StripTable::StripTable() {
  add_scalar_strips(*this);
  add_arithmetic_strips(*this);
  add_cast_strips(*this);
  add_math_strips(*this);
  add_gelu_strips(*this);
}

}  // namespace tegula
