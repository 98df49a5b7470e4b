#include "exec/declarations.hpp"

#include <array>

#include "exec/syntax_walk.hpp"
#include "job/evaluator.hpp"

namespace tegula::exec {
namespace {

using job::Expression;
using job::ExpressionKind;

bool is_input(const Expression& call) {
  return call.kind == ExpressionKind::call &&
         (call.name == "feed" || call.name == "variable" || call.name == "load");
}

bool is_port(const Expression& call) {
  return is_input(call) || is_call_of(call, "target") || is_call_of(call, "update");
}

bool is_written_out(const Expression& expression) {
  bool has_names = false;
  for_each_part(expression, [&has_names](const Expression& part) {
    has_names = has_names || part.kind == ExpressionKind::name;
  });
  return !has_names;
}

std::optional<Port> declared_target(const job::Program& program, Expression call) {
  const std::array parts{argument_for(call, "name"), argument_for(call, "shape"),
                         argument_for(call, "dtype")};
  for (const Expression* part : parts) {
    if (part == nullptr || !is_written_out(*part)) return std::nullopt;
  }
  job::Evaluator evaluator(program);
  try {
    Port port{from_dynamic<std::string>(evaluator.evaluate(*parts[0]), {"target", "name"}),
              from_dynamic<Shape>(evaluator.evaluate(*parts[1]), {"target", "shape"}),
              from_dynamic<DType>(evaluator.evaluate(*parts[2]), {"target", "dtype"})};
    for (const Index length : port.shape) {
      if (length < -1) return std::nullopt;
    }
    return port;
  } catch (const Error&) {
    // Trying the job shows the fault, with its line.
    return std::nullopt;
  }
}

}  // namespace

std::optional<Declarations> declarations_of(const job::Program& program) {
  job::Block inputs;
  std::vector<Port> targets;
  for (const job::Statement& statement : program.body.statements) {
    if (statement.expressions.empty() || !statement.blocks.empty()) continue;
    const Expression& call = statement.expressions.front();
    if (is_input(call) && is_written_out(call)) {
      inputs.statements.push_back({job::StatementKind::evaluate, statement.position, {call}});
    } else if (is_call_of(call, "target")) {
      std::optional<Port> port = declared_target(program, call);
      if (!port) return std::nullopt;
      targets.push_back(std::move(*port));
    }
  }
  const auto count_ports = [](const job::Block& block) {
    std::size_t count = 0;
    for_each_expression(block, [&count](const Expression& part) { count += is_port(part); });
    return count;
  };
  if (targets.empty() || count_ports(program.body) != count_ports(inputs) + targets.size()) {
    return std::nullopt;
  }
  return Declarations{{program.source, std::move(inputs), program.variables}, std::move(targets)};
}

}  // namespace tegula::exec
