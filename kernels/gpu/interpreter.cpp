#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "kernels/gpu/instructions.hpp"
#include "kernels/gpu/map.hpp"

// One kernel that takes its program as arguments. Its cases are the very text that generated
// kernels are made of.

namespace tegula::gpu {
namespace {

/// OpenCL promises 1 KiB for all of a kernel's arguments.
constexpr std::size_t most_words = 80;
constexpr std::size_t most_axes = 4;
constexpr int type_count = static_cast<int>(DType::object);

/// An instruction is one word of bytes, and a constant's bits follow in another.
struct Encoded {
  Opcode op;
  DType from;
  DType to;
  std::uint8_t size;
  /// For an input: which it is, and the axes that it has.
  std::array<Slot, 3> operands;
  std::uint8_t padding = 0;
};

constexpr std::string_view body = R"(
u64 values[{most_instructions}];
values[0] = 0;
for (int slot = 0, next = 0; slot < instructions; ++slot) {{
  const u64 word = (u64)words[next++];
  const int op = word & 255, size = (word >> 24) & 255;
  const int first = (word >> 32) & 255, second = (word >> 40) & 255, third = (word >> 48) & 255;
  u64 bits = 0;
  if (op == {constant}) {{
    bits = (u64)words[next++];
  }} else if (op == {input}) {{
    i64 offset = 0, stride = 1, rest = i;
    for (int axis = (int)axes - 1; axis >= 0; rest /= lengths[axis--]) {{
      if (((second >> axis) & 1) == 0) continue;
      offset += rest % lengths[axis] * stride;
      stride *= lengths[axis];
    }}
    GLOBAL u8* const from = inputs[first];
    bits = size == 8 ? ((GLOBAL u64*)from)[offset] : size == 4 ? ((GLOBAL u32*)from)[offset]
         : size == 2 ? ((GLOBAL u16*)from)[offset] : from[offset];
  }} else {{
    const u64 a_bits = values[first], b_bits = values[second], c_bits = values[third];
    switch ((int)(word & 0xFFFFFF)) {{ {cases} }}
  }}
  values[slot] = bits;
}}
const u64 result = values[instructions - 1];
if (result_size == 8) ((GLOBAL u64*)output)[i] = result;
else if (result_size == 4) ((GLOBAL u32*)output)[i] = (u32)result;
else if (result_size == 2) ((GLOBAL u16*)output)[i] = (u16)result;
else output[i] = (u8)result;)";

std::string case_text(Opcode op, DType from, DType to) {
  const std::string block =
      instruction_text(op, from, to,
                       {from_bits(op == Opcode::where ? DType::boolean : from, "a_bits"),
                        from_bits(from, "b_bits"), from_bits(from, "c_bits")},
                       "value");
  if (block.empty()) return "";
  return fmt::format("case {}: {{ {} value; {} bits = {}; }} break;\n",
                     std::bit_cast<Word>(Encoded{op, from, to, 0, {}}), stored_type(to), block,
                     to_bits(to, "value"));
}

/// Gathers the arguments `name0`, `name1`, … in the array `names`.
std::string array_text(std::string_view type, std::string_view name, std::size_t count) {
  std::string text = fmt::format("{} {}s[] = {{", type, name);
  for (std::size_t i = 0; i < count; ++i) text += fmt::format("{}{}, ", name, i);
  return text + "};\n";
}

std::string interpreter_text() {
  std::string cases;
  for (std::size_t op = 0; op < opcode_count; ++op) {
    for (int types = 0; types < type_count * type_count; ++types) {
      cases += case_text(static_cast<Opcode>(op), static_cast<DType>(types / type_count),
                         static_cast<DType>(types % type_count));
    }
  }
  return array_text("GLOBAL u8* const", "input", most_program_inputs) +
         array_text("const i64", "word", most_words) +
         array_text("const i64", "length", most_axes) +
         fmt::format(body, fmt::arg("most_instructions", most_instructions),
                     fmt::arg("constant", static_cast<int>(Opcode::constant)),
                     fmt::arg("input", static_cast<int>(Opcode::input)), fmt::arg("cases", cases));
}

Words encode(const Map& map) {
  const ProgramView program(map.program);
  Words words;
  for (std::size_t slot = 0; slot < program.size(); ++slot) {
    const Instruction instruction = program[slot];
    Encoded encoded{instruction.op, instruction.type, instruction.type,
                    static_cast<std::uint8_t>(size_of(instruction.type)), instruction.operands};
    std::replace(encoded.operands.begin(), encoded.operands.end(), no_slot, Slot{0});
    if (instruction.op == Opcode::input) {
      encoded.operands[0] = static_cast<Slot>(instruction.immediate);
      encoded.operands[1] = static_cast<Slot>(map.spans[encoded.operands[0]]);
    } else if (instruction.op != Opcode::constant) {
      encoded.from = operand_type(program, instruction);
    }
    words.push_back(std::bit_cast<Word>(encoded));
    if (instruction.op == Opcode::constant) words.push_back(instruction.immediate);
  }
  return words;
}

void pass_array(Launch& launch, std::string_view name, WordSpan values, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    launch.number(fmt::format("{}{}", name, i), i < values.size() ? values[i] : 0);
  }
}

}  // namespace

bool interpret_map(Device& device, const Map& map, std::span<const TileBytes> inputs,
                   std::byte* output) {
  const Words words = encode(map);
  if (words.size() > most_words || map.lengths.size() > most_axes ||
      inputs.size() > most_program_inputs) {
    return false;
  }
  static const std::string text = interpreter_text();
  const ProgramView program(map.program);
  Launch launch(device, "interpret");
  launch.define(narrowing_functions).buffer("output", "u8", output);
  for (std::size_t i = 0; i < most_program_inputs; ++i) {
    launch.buffer(fmt::format("input{}", i), "u8", i < inputs.size() ? inputs[i].data : nullptr);
  }
  pass_array(launch, "word", words, most_words);
  pass_array(launch, "length", map.lengths, most_axes);
  launch.number("instructions", static_cast<Index>(program.size()))
      .number("axes", std::ssize(map.lengths))
      .number("result_size", size_of(program.result_type()))
      .for_each(count_of(map.lengths), text);
  return true;
}

}  // namespace tegula::gpu
