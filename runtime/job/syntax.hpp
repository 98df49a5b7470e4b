#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/dynamic.hpp"
#include "job/source.hpp"

namespace tegula {
struct Function;
}

namespace tegula::job {

/// How deep expressions, blocks and lists may nest. Each operator of a chain is one level.
constexpr int nesting_limit = 200;

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  remainder,
  matmul,
  power,
  shift_left,
  shift_right,
  bit_and,
  bit_xor,
  bit_or,
  negative,
  positive,
  invert,
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  in,
  not_in,
  is,
  is_not,
};

struct OperatorFacts {
  std::string_view symbol;
  std::string_view function;  ///< The table's function that applies it to tensors.
  int precedence = 0;         ///< Among the operators that group from the left; 0 for the others.
};

/// In the order of `Operator`.
constexpr std::array<OperatorFacts, 26> operator_facts{{
    {"+", "add", 5},
    {"-", "subtract", 5},
    {"*", "multiply", 6},
    {"/", "divide", 6},
    {"//", "floor_divide", 6},
    {"%", "remainder", 6},
    {"@", "matmul", 6},
    {"**", "pow"},
    {"<<", "bitwise_left_shift", 4},
    {">>", "bitwise_right_shift", 4},
    {"&", "bitwise_and", 3},
    {"^", "bitwise_xor", 2},
    {"|", "bitwise_or", 1},
    {"-", "negative"},
    {"+", "positive"},
    {"~", "bitwise_invert"},
    {"==", "equal"},
    {"!=", "not_equal"},
    {"<", "less"},
    {"<=", "less_equal"},
    {">", "greater"},
    {">=", "greater_equal"},
    {"in", ""},
    {"not in", ""},
    {"is", ""},
    {"is not", ""},
}};

constexpr const OperatorFacts& facts_of(Operator op) {
  return operator_facts[static_cast<std::size_t>(op)];
}

/// Each comment lists the operands.
enum class ExpressionKind : std::uint8_t {
  constant,
  name,
  list,         ///< The items.
  tuple,        ///< The items.
  unary,        ///< The operand.
  binary,       ///< Left, right.
  in_place,     ///< The value of `a += b`: a, b.
  comparison,   ///< Two or more sides, with `operators[i]` after side i.
  logical_not,  ///< The operand.
  logical_and,  ///< Left, right.
  logical_or,   ///< Left, right.
  choice,       ///< `a if c else b`: c, a, b.
  attribute,    ///< The owner.
  subscript,    ///< The owner, the key.
  slice,        ///< Start, stop, step; None where left out.
  call,         ///< The positional arguments, then one per keyword.
  text,         ///< An f-string: its parts.
  field,        ///< `{value!r:spec}` in an f-string: value, spec. `name` is the conversion.
};

/// A variable's number within its program.
using Slot = std::uint32_t;
using Slots = std::vector<Slot>;

struct Expression {
  ExpressionKind kind = ExpressionKind::constant;
  Position position = 0;
  std::vector<Expression> operands{};
  std::vector<Operator> operators{};
  Dynamic constant{};
  std::string name{};  ///< Of a variable, attribute or function.
  std::vector<std::string> keywords{};
  int depth = 1;

  // Set by the checker. A call such as `sum` has both functions, and its arguments choose.
  Slot slot = 0;
  const Function* builtin = nullptr;
  const Function* function = nullptr;

  /// Set by `mark_last_uses` on a name, read or assigned, whose value nothing later can read.
  bool dead_after = false;
};

/// Each comment lists the expressions.
enum class StatementKind : std::uint8_t {
  evaluate,    ///< The expression.
  assign,      ///< The value, then each target.
  assertion,   ///< The condition, and perhaps a message.
  branch,      ///< One condition per block, but none for a last `else`.
  while_loop,  ///< The condition.
  for_loop,    ///< What it runs over, the target.
  leave_loop,
  next_round,
  pass,
};

struct Statement;

struct Block {
  std::vector<Statement> statements;
  Slots dead_on_entry;
};

struct Statement {
  StatementKind kind = StatementKind::pass;
  Position position = 0;
  std::vector<Expression> expressions{};
  std::vector<Block> blocks{};
  /// Variables to drop once it has run; for an assignment, before the targets are set.
  Slots dying{};
};

struct Program {
  Source source;
  Block body{};
  /// Set by the checker: each slot's name.
  std::vector<std::string> variables{};
};

}  // namespace tegula::job
