#include "kernels/gpu/map.hpp"

#include <algorithm>
#include <vector>

#include "base/fail.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/instructions.hpp"

namespace tegula::gpu {
namespace {

/// The most bytes that a thread moves with one instruction.
constexpr Index widest_access = 16;

bool is_aligned(const std::byte* address) {
  return reinterpret_cast<std::uintptr_t>(address) % widest_access == 0;
}

/// Defines a struct of neighbouring elements, which move as one.
void define_pack(Launch& launch, std::string_view name, DType dtype, Index width) {
  launch.define(fmt::format("typedef struct ALIGNED({}) {{ {} members[{}]; }} {};",
                            std::min(widest_access, width * size_of(dtype)), stored_type(dtype),
                            width, name));
}

/// How an input that has the axes in `span` is walked with the box.
Axes stretched(WordSpan box, Word span) {
  Axes axes(box.size());
  Index stride = 1;
  for (std::size_t axis = box.size(); axis-- > 0;) {
    const bool has_axis = ((span >> axis) & 1) != 0;
    axes[axis] = {box[axis], has_axis ? stride : 0};
    if (has_axis) stride *= box[axis];
  }
  return joined(axes);
}

/// As many elements as make the widest access for the largest type that is read or written.
Index pack_width(const Map& map, const std::byte* output) {
  const ProgramView program(map.program);
  Index largest = std::max<Index>(2, size_of(program.result_type()));
  for (std::size_t slot = 0; slot < program.size(); ++slot) {
    if (program[slot].op == Opcode::input) largest = std::max(largest, size_of(program[slot].type));
  }
  Index width = is_aligned(output) ? widest_access / largest : 1;
  while (count_of(map.lengths) % width != 0) width /= 2;
  return width;
}

void enqueue_map(const Map& map, const DeviceCall& call) {
  if (call.outputs[0].size > 0) run_map(call.device, map, call.inputs, call.outputs[0].data);
}

const Entry<Map, enqueue_map> entry;

}  // namespace

std::string program_text(Launch& launch, ProgramView program, std::span<const std::string> inputs,
                         std::string_view name) {
  const auto variable = [&](std::size_t slot) {
    if (slot == no_slot) return std::string();
    return slot + 1 == program.size() ? std::string(name) : fmt::format("{}{}", name, slot);
  };
  std::string text;
  for (std::size_t slot = 0; slot < program.size(); ++slot) {
    const Instruction instruction = program[slot];
    const std::string own = variable(slot);
    text += fmt::format("{} {}", stored_type(instruction.type), own);
    if (instruction.op == Opcode::input) {
      text += fmt::format(" = {};\n", inputs[static_cast<std::size_t>(instruction.immediate)]);
    } else if (instruction.op == Opcode::constant) {
      launch.number(own + "_bits", instruction.immediate);
      text += fmt::format(" = {};\n", from_bits(instruction.type, own + "_bits"));
    } else {
      const auto [a, b, c] = instruction.operands;
      const std::string block =
          instruction_text(instruction.op, operand_type(program, instruction), instruction.type,
                           {variable(a), variable(b), variable(c)}, own);
      ensure(!block.empty(), "an instruction exists for its type");
      text += "; " + block;
    }
  }
  return text;
}

std::string elements_text(Launch& launch, const Map& map, std::span<const TileBytes> inputs,
                          Index width, std::string_view use) {
  const ProgramView program(map.program);
  std::string loads;
  std::vector<std::string> members(inputs.size());
  for (std::size_t slot = 0; slot < program.size(); ++slot) {
    if (program[slot].op != Opcode::input) continue;
    const auto input = static_cast<std::size_t>(program[slot].immediate);
    const DType dtype = program[slot].type;
    const std::string name = fmt::format("input{}", input);
    const Axes axes = stretched(map.lengths, map.spans[input]);
    launch.buffer(name, stored_type(dtype), inputs[input].data).offsets(name + "_offset", axes);
    const bool stays_in_row = width > 1 && !axes.empty() && axes.back().length % width == 0;
    if (stays_in_row && axes.back().stride == 0) {
      members[input] = fmt::format("{0}[{0}_offset(at)]", name);
    } else if (stays_in_row && is_aligned(inputs[input].data)) {
      define_pack(launch, name + "_pack", dtype, width);
      loads += fmt::format(
          "const {0}_pack {0}_loaded = *(GLOBAL {0}_pack*)({0} + {0}_offset(at));\n", name);
      members[input] = name + "_loaded.members[member]";
    } else {
      members[input] = fmt::format("{0}[{0}_offset(at + member)]", name);
    }
  }
  return fmt::format("{}#pragma unroll\nfor (int member = 0; member < {}; ++member) {{\n{}{}\n}}\n",
                     loads, width, program_text(launch, program, members, "value"), use);
}

void run_map(Device& device, const Map& map, std::span<const TileBytes> inputs, std::byte* output) {
  const Index count = count_of(map.lengths);
  if (prefers_general_kernel(device, count) && interpret_map(device, map, inputs, output)) return;
  const Index width = pack_width(map, output);
  Launch launch(device, "map", count);
  define_pack(launch, "Results", ProgramView(map.program).result_type(), width);
  launch.define(narrowing_functions).buffer("output", "Results", output);
  const std::string elements =
      elements_text(launch, map, inputs, width, "results.members[member] = value;");
  launch.for_each(count / width,
                  fmt::format("const i64 at = i * {};\nResults results;\n{}output[i] = results;",
                              width, elements));
}

}  // namespace tegula::gpu
