#pragma once

#include <array>
#include <boost/container/small_vector.hpp>
#include <cstdint>

#include <tegula/enums.hpp>

#include "base/words.hpp"

// What an elementwise task computes for each element: a short list of instructions, each of which
// reads earlier ones. The last is the result.

namespace tegula {

/// But for `input`, `constant`, `cast`, `where` and the bitwise ops, instructions exist only for
/// types of 32 and 64 bits. Integers wrap around.
enum class Opcode : std::uint8_t {
  input,
  constant,
  // About a cycle for a vector.
  cast,
  where,
  add,
  subtract,
  multiply,
  divide,
  maximum,
  minimum,
  negative,
  abs,
  copysign,
  floor,
  ceil,
  trunc,
  round,
  equal,
  not_equal,
  less,
  less_equal,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
  left_shift,
  right_shift,
  // Several cycles for an element.
  sqrt,
  floor_divide,
  remainder,
  pow,
  exp,
  expm1,
  log,
  log1p,
  log2,
  log10,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  tanh,
  asinh,
  acosh,
  atanh,
  erfc,
  atan2,
  hypot,
  nextafter,
  // For float32 alone.
  gelu,
  gelu_slope,
};
constexpr std::size_t opcode_count = static_cast<std::size_t>(Opcode::gelu_slope) + 1;

constexpr bool is_comparison(Opcode op) { return op >= Opcode::equal && op <= Opcode::less_equal; }
/// Whether it takes several cycles for an element.
constexpr bool is_costly(Opcode op) { return op >= Opcode::sqrt; }

/// An instruction's position in its program.
using Slot = std::uint8_t;
constexpr Slot no_slot = 255;
constexpr std::size_t most_instructions = 64;
constexpr std::size_t most_program_inputs = 8;

struct Instruction {
  Opcode op;
  DType type;  ///< Of the result.
  std::array<Slot, 3> operands{no_slot, no_slot, no_slot};
  std::array<std::uint8_t, 3> padding{};
  Word immediate = 0;  ///< Which input it is, or a constant's bytes.
};

/// A program as attributes and kernel arguments hold it.
class ProgramView {
 public:
  static constexpr std::size_t instruction_words = sizeof(Instruction) / sizeof(Word);

  explicit ProgramView(WordSpan words) : words_(words) {}

  std::size_t size() const { return words_.size() / instruction_words; }
  Instruction operator[](std::size_t slot) const {
    return std::bit_cast<Instruction>(
        std::array{words_[slot * instruction_words], words_[slot * instruction_words + 1]});
  }
  DType result_type() const { return (*this)[size() - 1].type; }
  /// Roughly the work for one element, in additions.
  Index cost() const;

 private:
  WordSpan words_;
};

/// The type that an instruction with operands works on. For `where`, that of the choices.
inline DType operand_type(ProgramView program, const Instruction& instruction) {
  return program[instruction.operands[instruction.op == Opcode::where ? 1 : 0]].type;
}

/// A program being written.
class Program {
 public:
  /// Appends the instruction, unless an equal one is there already.
  Slot add(const Instruction& instruction);
  /// Appends the instructions of `other`, whose input `i` is `inputs[i]`. Gives its result.
  Slot add(ProgramView other, std::span<const Slot> inputs);
  /// Drops the instructions after `result`.
  void end_at(Slot result);

  WordSpan words() const { return {words_.data(), words_.size()}; }
  ProgramView view() const { return ProgramView(words()); }

 private:
  boost::container::small_vector<Word, 32> words_;
};

}  // namespace tegula
