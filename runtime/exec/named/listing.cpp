#include "exec/named/listing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/half.hpp"
#include "exec/definition.hpp"
#include "ops/map.hpp"
#include "ops/products.hpp"
#include "ops/reduce.hpp"

namespace tegula::named {
namespace {

using Names = std::vector<std::string>;

std::string_view name_of(Opcode op) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"input",      "constant",    "cast",       "where",        "add",        "subtract",
       "multiply",   "divide",      "maximum",    "minimum",      "negative",   "abs",
       "copysign",   "floor",       "ceil",       "trunc",        "round",      "equal",
       "not_equal",  "less",        "less_equal", "bitwise_and",  "bitwise_or", "bitwise_xor",
       "left_shift", "right_shift", "sqrt",       "floor_divide", "remainder",  "pow",
       "exp",        "expm1",       "log",        "log1p",        "log2",       "log10",
       "sin",        "cos",         "tan",        "asin",         "acos",       "atan",
       "sinh",       "cosh",        "tanh",       "asinh",        "acosh",      "atanh",
       "erfc",       "atan2",       "hypot",      "nextafter",    "gelu",       "gelu_slope"});
  static_assert(names.size() == opcode_count);
  return names[static_cast<std::size_t>(op)];
}

std::string_view name_of(Reducer reducer) {
  static constexpr auto names =
      std::to_array<std::string_view>({"sum", "prod", "max", "min", "argmax", "argmin", "moments"});
  return names.at(static_cast<std::size_t>(reducer));
}

template <class Number>
Number low_part(Word bits) {
  Number number{};
  std::memcpy(&number, &bits, sizeof number);
  return number;
}

std::string constant_text(DType type, Word bits) {
  if (type == DType::float64) return fmt::format("{}", low_part<double>(bits));
  if (type == DType::float32) return fmt::format("{}", low_part<float>(bits));
  if (is_floating(type)) {
    const auto widen = type == DType::float16 ? float_from_float16 : float_from_bfloat16;
    return fmt::format("{}", widen(low_part<std::uint16_t>(bits)));
  }
  const Index unused = 64 - 8 * size_of(type);
  const auto high = static_cast<std::uint64_t>(bits) << unused;
  return is_signed_integer(type) ? fmt::format("{}", static_cast<Index>(high) >> unused)
                                 : fmt::format("{}", high >> unused);
}

/// One expression. What it reads twice is named where it first appears, as `(t3 := …)`.
class ProgramText {
 public:
  ProgramText(WordSpan words, Names inputs)
      : program_(words),
        inputs_(std::move(inputs)),
        reads_(program_.size()),
        is_named_(program_.size()) {
    for (std::size_t slot = 0; slot < program_.size(); ++slot) {
      for (const Slot operand : program_[slot].operands) {
        if (operand != no_slot) ++reads_[operand];
      }
    }
  }

  std::string whole() { return text_of(program_.size() - 1); }

 private:
  std::string text_of(std::size_t slot) {
    const Instruction instruction = program_[slot];
    if (instruction.op == Opcode::input)
      return inputs_[static_cast<std::size_t>(instruction.immediate)];
    if (instruction.op == Opcode::constant)
      return constant_text(instruction.type, instruction.immediate);
    if (is_named_[slot]) return fmt::format("t{}", slot);
    Names operands;
    for (const Slot operand : instruction.operands) {
      if (operand != no_slot) operands.push_back(text_of(operand));
    }
    const bool is_cast = instruction.op == Opcode::cast;
    std::string call =
        fmt::format("{}({})", is_cast ? name_of(instruction.type) : name_of(instruction.op),
                    fmt::join(operands, ", "));
    is_named_[slot] = reads_[slot] > 1;
    return is_named_[slot] ? fmt::format("(t{} := {})", slot, call) : call;
  }

  ProgramView program_;
  Names inputs_;
  std::vector<int> reads_;
  std::vector<bool> is_named_;
};

std::string product_text(const Step& step, Names operands) {
  const auto product = step.unpacked<Product>();
  operands[1] = fmt::format("{}{} @ {}{}", operands[0], product.transpose_a ? ".T" : "",
                            operands[1], product.transpose_b ? ".T" : "");
  if (product.epilogue.empty()) return operands[1];
  return ProgramText(product.epilogue, {operands.begin() + 1, operands.end()}).whole();
}

std::string reduction_text(const Step& step, Names operands) {
  const auto reduction = step.unpacked<ReduceAttributes>();
  Shape axes;
  for (std::size_t axis = 0; axis < reduction.is_reduced.size(); ++axis) {
    if (reduction.is_reduced[axis] != 0) axes.push_back(static_cast<Index>(axis));
  }
  return fmt::format("reduce({}, {}, axis={})", name_of(reduction.reducer),
                     ProgramText(reduction.program, std::move(operands)).whole(), to_string(axes));
}

std::string step_text(const Step& step, Names operands) {
  if (step.op == &map_op())
    return ProgramText(step.unpacked<WordSpan>(), std::move(operands)).whole();
  if (step.op == &product_op()) return product_text(step, std::move(operands));
  if (step.op == &reduce_op()) return reduction_text(step, std::move(operands));
  return fmt::format("{}({})", step.op->name, fmt::join(operands, ", "));
}

}  // namespace

std::string list_trace(const Trace& trace, const Names& input_names, const Names& output_names) {
  Names names = input_names;
  while (names.size() < trace.input_count) {
    names.push_back(fmt::format("constant{}", names.size() - input_names.size()));
  }
  std::string text;
  for (std::size_t i = trace.input_count; i < trace.values.size(); ++i) {
    const Step& step = *trace.values[i].step;
    Names operands;
    for (const std::size_t input : trace.values[i].inputs) operands.push_back(names[input]);
    names.push_back(fmt::format("%{}", i - trace.input_count));
    text += fmt::format("{} = {}  # {}\n", names.back(), step_text(step, std::move(operands)),
                        exec::type_text(step.dtype, step.grid.shape()));
  }
  for (std::size_t i = 0; i < output_names.size(); ++i) {
    text += fmt::format("{} <- {}\n", output_names[i], names[trace.outputs[i]]);
  }
  return text;
}

}  // namespace tegula::named
