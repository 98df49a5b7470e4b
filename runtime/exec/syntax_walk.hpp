#pragma once

#include <string_view>

#include "job/syntax.hpp"
#include "ops/function_table.hpp"

// For looking into, and rewriting, a checked job.

namespace tegula::exec {

/// Operands first, as they are evaluated. `Expression` may be const.
template <class Expression, class Visit>
void for_each_part(Expression& expression, const Visit& visit) {
  for (auto& operand : expression.operands) for_each_part(operand, visit);
  visit(expression);
}

template <class Block, class Visit>
void for_each_expression(Block& block, const Visit& visit) {
  for (auto& statement : block.statements) {
    for (auto& expression : statement.expressions) for_each_part(expression, visit);
    for (auto& inner : statement.blocks) for_each_expression(inner, visit);
  }
}

inline bool is_call_of(const job::Expression& expression, std::string_view table_function) {
  return expression.function != nullptr && expression.function->name == table_function;
}

/// Where a call of a table function has the argument for `parameter`; null if it has none.
job::Expression* argument_for(job::Expression& call, std::string_view parameter);

/// Null if the function has no such parameter.
const Parameter* find_parameter(const Function& function, std::string_view name);

job::Expression binary(job::Operator op, job::Expression left, job::Expression right);

}  // namespace tegula::exec
