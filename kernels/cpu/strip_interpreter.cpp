#include "kernels/cpu/strip_interpreter.hpp"

#include <bitset>
#include <utility>

#include "base/axes.hpp"
#include "base/fail.hpp"

namespace tegula {
namespace {

constexpr Index slow_piece_length = 2 * strip_padding;

const StripTable& strip_table() {
  static const StripTable table;
  return table;
}

/// Hands out the thread's room for strips.
class Registers {
 public:
  /// The room that was given back last, which is the likeliest to be in the cache.
  std::byte* take() {
    if (free_.empty()) return take_fresh(1);
    std::byte* room = free_.back();
    free_.pop_back();
    return room;
  }
  /// Room that no earlier instruction writes to.
  std::byte* take_fresh(std::size_t count) {
    return first_[std::exchange(used_, used_ + count)].bytes.data();
  }
  void give_back(std::byte* room) { free_.push_back(room); }

 private:
  struct alignas(64) Register {
    std::array<std::byte, (strip_length + strip_padding) * sizeof(Word)> bytes;
  };
  static Register* thread_registers() {
    thread_local std::vector<Register> all(most_instructions + most_program_inputs);
    return all.data();
  }

  Register* first_ = thread_registers();
  std::size_t used_ = 0;
  boost::container::static_vector<std::byte*, most_instructions> free_;
};

using SlotMap = std::array<Slot, most_instructions>;

SlotMap last_readers(ProgramView program) {
  SlotMap last{};
  for (std::size_t slot = 0; slot < program.size(); ++slot) {
    for (const Slot operand : program[slot].operands) {
      if (operand != no_slot) last[operand] = static_cast<Slot>(slot);
    }
  }
  return last;
}

StripFunction function_for(ProgramView program, const Instruction& instruction) {
  const StripFunction function =
      strip_table().find(instruction.op, operand_type(program, instruction), instruction.type);
  ensure(function != nullptr, "an instruction exists for its type");
  return function;
}

void run_map(const Map& map, const KernelCall& call) {
  const TileBytes output = call.outputs[0];
  if (output.size > 0) StripInterpreter(map, call.inputs).evaluate_all(output.data);
}

const KernelEntry<Map, run_map> entry;

}  // namespace

StripInterpreter::StripInterpreter(const Map& map, std::span<const TileBytes> inputs) {
  const ProgramView program(map.program);
  for (const Index length : map.lengths) elements_ *= length;
  result_ = static_cast<Slot>(program.size() - 1);
  result_size_ = size_of(program.result_type());
  values_[no_slot] = nullptr;

  const Index longest_strip = std::min(elements_, strip_length);
  const SlotMap last_reader = last_readers(program);
  Registers registers;
  // What is the same for every element is computed here, once.
  std::bitset<no_slot + 1> varies;
  std::array<std::byte*, most_instructions> borrowed;
  for (Slot slot = 0; slot <= result_; ++slot) {
    const Instruction instruction = program[slot];
    borrowed[slot] = nullptr;
    if (instruction.op == Opcode::input) {
      const auto input = static_cast<std::size_t>(instruction.immediate);
      std::byte* room = registers.take_fresh(2);
      loads_.emplace_back(slot, inputs[input], size_of(instruction.type), map.lengths,
                          map.spans[input], room);
      values_[slot] = room;
      varies[slot] = !loads_.back().source.is_uniform();
      if (!varies[slot]) loads_.pop_back();
    } else if (instruction.op == Opcode::constant) {
      std::byte* room = registers.take_fresh(1);
      fill_elements(room, &instruction.immediate, size_of(instruction.type), longest_strip);
      values_[slot] = room;
    } else {
      const auto& operands = instruction.operands;
      varies[slot] = varies[operands[0]] || varies[operands[1]] || varies[operands[2]];
      Call call{function_for(program, instruction),
                varies[slot] ? registers.take() : registers.take_fresh(1), operands};
      values_[slot] = call.result;
      if (!varies[slot]) {
        invoke(call, call.result, 0, longest_strip);
        continue;
      }
      if (is_costly(instruction.op)) {
        call.piece_length = slow_piece_length;
        call.element_size = size_of(instruction.type);
      }
      pieces_per_strip_ += strip_length / call.piece_length;
      calls_.push_back(call);
      borrowed[slot] = call.result;
      for (const Slot operand : operands) {
        if (operand != no_slot && last_reader[operand] == slot && borrowed[operand] != nullptr) {
          registers.give_back(std::exchange(borrowed[operand], nullptr));
        }
      }
    }
  }
  // Only the call that makes the result may write to the output.
  if (borrowed[result_] == nullptr) calls_.clear();
}

void StripInterpreter::invoke(const Call& call, std::byte* result, Index first, Index count) const {
  const Index offset = first * call.element_size;
  const auto [a, b, c] = call.operands;
  call.function(result + offset, values_[a] + offset, b == no_slot ? nullptr : values_[b] + offset,
                values_[c], count);
}

const std::byte* StripInterpreter::run(Index start, Index count, std::byte* target) {
  for (Load& load : loads_) values_[load.slot] = load.source.strip(start, count);
  if (calls_.empty()) return values_[result_];
  // Memory would idle while the calls work in the cache, so each piece first asks for a share of a
  // later strip. All of it at once would stall them.
  const Index share = round_up(ceil_div(count, pieces_per_strip_), 8);
  std::byte* result = nullptr;
  for (const Call& call : calls_) {
    result = target != nullptr && &call == &calls_.back() ? target : call.result;
    for (Index first = 0; first < count; first += call.piece_length, start += share) {
      for (const Load& load : loads_) load.source.prefetch_after(start, share);
      invoke(call, result, first, std::min(call.piece_length, count - first));
    }
  }
  return result;
}

void StripInterpreter::evaluate_all(std::byte* output) {
  for (Index start = 0; start < elements_; start += strip_length) {
    const Index count = std::min(strip_length, elements_ - start);
    std::byte* target = output + start * result_size_;
    const std::byte* results = run(start, count, count % strip_padding == 0 ? target : nullptr);
    if (results != target) {
      std::memcpy(target, results, static_cast<std::size_t>(count * result_size_));
    }
  }
}

}  // namespace tegula
