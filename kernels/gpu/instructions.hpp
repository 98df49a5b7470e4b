#pragma once

#include <array>
#include <string>
#include <string_view>

#include "kernels/program.hpp"

// The instructions of a program, in the dialect.

namespace tegula::gpu {

/// What the text of casts may call. It goes before the kernel.
extern const std::string_view narrowing_functions;

/// Expressions that turn a `u64` whose low bits are an element into the element, and back.
std::string from_bits(DType dtype, std::string_view bits);
std::string to_bits(DType dtype, std::string_view value);
/// An expression that rounds a `double` to a floating type, once.
std::string rounded_to(DType dtype, std::string_view value);
/// An expression that gives a floating element as a `float` or a `double`.
std::string widened(DType dtype, std::string_view value);

/// A block that sets the variable `result` from the expressions `operands`, as the CPU would. It is
/// empty if there is no such instruction. `from` is its `operand_type`.
std::string instruction_text(Opcode op, DType from, DType to,
                             const std::array<std::string, 3>& operands, std::string_view result);

}  // namespace tegula::gpu
