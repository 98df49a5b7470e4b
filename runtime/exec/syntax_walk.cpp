#include "exec/syntax_walk.hpp"

#include <algorithm>

#include "exec/definition.hpp"

namespace tegula::exec {

const Parameter* find_parameter(const Function& function, std::string_view name) {
  return find_named(function.parameters, name);
}

job::Expression* argument_for(job::Expression& call, std::string_view parameter) {
  const auto positional = std::ssize(call.operands) - std::ssize(call.keywords);
  const auto keyword = std::find(call.keywords.begin(), call.keywords.end(), parameter);
  if (keyword != call.keywords.end()) {
    return call.operands.data() + positional + (keyword - call.keywords.begin());
  }
  const auto position =
      find_parameter(*call.function, parameter) - call.function->parameters.data();
  return position < positional ? call.operands.data() + position : nullptr;
}

job::Expression binary(job::Operator op, job::Expression left, job::Expression right) {
  const job::Position position = left.position;
  return {job::ExpressionKind::binary, position, {std::move(left), std::move(right)}, {op}};
}

}  // namespace tegula::exec
