#include "kernels/program.hpp"

#include "base/fail.hpp"

namespace tegula {

Index ProgramView::cost() const {
  constexpr Index costly = 16;
  Index total = 0;
  for (std::size_t slot = 0; slot < size(); ++slot) {
    const Opcode op = (*this)[slot].op;
    if (op >= Opcode::cast) total += is_costly(op) ? costly : 1;
  }
  return total;
}

Slot Program::add(const Instruction& instruction) {
  constexpr std::size_t width = ProgramView::instruction_words;
  const auto added = std::bit_cast<std::array<Word, width>>(instruction);
  const std::size_t size = view().size();
  for (std::size_t slot = 0; slot < size; ++slot) {
    if (words_[slot * width] == added[0] && words_[slot * width + 1] == added[1]) {
      return static_cast<Slot>(slot);
    }
  }
  ensure(size < most_instructions, "a program is short");
  for (const Word word : added) words_.push_back(word);
  return static_cast<Slot>(size);
}

Slot Program::add(ProgramView other, std::span<const Slot> inputs) {
  std::array<Slot, most_instructions> moved{};
  for (std::size_t slot = 0; slot < other.size(); ++slot) {
    Instruction instruction = other[slot];
    for (Slot& operand : instruction.operands) {
      if (operand != no_slot) operand = moved[operand];
    }
    moved[slot] = instruction.op == Opcode::input
                      ? inputs[static_cast<std::size_t>(instruction.immediate)]
                      : add(instruction);
  }
  return moved[other.size() - 1];
}

void Program::end_at(Slot result) {
  words_.resize((std::size_t{result} + 1) * ProgramView::instruction_words);
}

}  // namespace tegula
