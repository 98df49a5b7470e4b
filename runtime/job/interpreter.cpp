#include "job/interpreter.hpp"

#include <algorithm>

#include <tegula/session.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "job/checker.hpp"
#include "job/evaluator.hpp"
#include "job/liveness.hpp"
#include "job/parser.hpp"
#include "job/text.hpp"

namespace tegula::job {
namespace {

/// How a statement ended.
enum class Flow : std::uint8_t { onward, leave_loop, next_round };

class Interpreter {
 public:
  explicit Interpreter(const Program& program) : program_(program), evaluator_(program) {}
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter() { set_origin(0); }

  Dynamic run(const Expression& result) {
    bool at_end = false;
    try {
      execute(program_.body);
      Dynamic value = evaluator_.evaluate(result);
      at_end = true;
      synchronize();
      return value;
    } catch (const Error& error) {
      // A kernel's failure belongs to the call that made the value, not to the one that waited.
      if (error.origin() != 0) throw located(error, error.origin() - 1);
      if (at_end) throw;
      throw located(error, evaluator_.position());
    } catch (const std::bad_alloc&) {
      throw located(Error(ErrorKind::failed, "out of memory"), evaluator_.position());
    }
  }

 private:
  Error located(const Error& error, Position position) const {
    return {error.kind(), program_.source.locate(position, error.what())};
  }

  Flow execute(const Block& block) {
    evaluator_.drop(block.dead_on_entry);
    for (const Statement& statement : block.statements) {
      if (statement.kind == StatementKind::assign) {
        execute_assignment(statement);
      } else if (const Flow flow = execute(statement); flow != Flow::onward) {
        return flow;
      } else {
        evaluator_.drop(statement.dying);
      }
    }
    return Flow::onward;
  }

  Flow execute(const Statement& statement) {
    switch (statement.kind) {
      case StatementKind::leave_loop:
        return Flow::leave_loop;
      case StatementKind::next_round:
        return Flow::next_round;
      case StatementKind::branch:
        return execute_branch(statement);
      case StatementKind::evaluate:
        evaluator_.evaluate(statement.expressions[0]);
        break;
      case StatementKind::assertion:
        execute_assertion(statement);
        break;
      case StatementKind::while_loop:
        execute_while(statement);
        break;
      case StatementKind::for_loop:
        execute_for(statement);
        break;
      default:
        break;
    }
    return Flow::onward;
  }

  void execute_assignment(const Statement& statement) {
    const std::vector<Expression>& sides = statement.expressions;
    Dynamic value = evaluator_.evaluate(sides.front());
    evaluator_.drop(statement.dying);
    for (std::size_t i = 1; i + 1 < sides.size(); ++i) evaluator_.assign(sides[i], value);
    evaluator_.assign(sides.back(), std::move(value));
  }

  void execute_assertion(const Statement& assertion) {
    if (evaluator_.holds(assertion.expressions[0])) return;
    const bool explained = assertion.expressions.size() > 1;
    const std::string message =
        explained ? ": " + text_of(evaluator_.evaluate(assertion.expressions[1])) : "";
    evaluator_.move_to(assertion.position);
    fail("assertion failed{}", message);
  }

  Flow execute_branch(const Statement& branch) {
    for (std::size_t i = 0; i < branch.blocks.size(); ++i) {
      if (i == branch.expressions.size() || evaluator_.holds(branch.expressions[i])) {
        return execute(branch.blocks[i]);
      }
    }
    return Flow::onward;
  }

  void execute_while(const Statement& loop) {
    while (evaluator_.holds(loop.expressions[0])) {
      if (execute(loop.blocks[0]) == Flow::leave_loop) break;
    }
  }

  void execute_for(const Statement& loop) {
    for (Items items = evaluator_.items_of(loop.expressions[0]); items.left() > 0;) {
      evaluator_.assign(loop.expressions[1], evaluator_.next_of(items, loop.position));
      if (execute(loop.blocks[0]) == Flow::leave_loop) break;
    }
  }

  const Program& program_;
  Evaluator evaluator_;
};

/// A read of the variable `name` after the job's end, or None if the name is empty.
Expression result_of(const Program& program, const std::string& name) {
  if (name.empty()) return {};
  const auto found = std::find(program.variables.begin(), program.variables.end(), name);
  if (found == program.variables.end()) {
    refuse("{}: nothing is assigned to '{}'", program.source.file_name(), name);
  }
  const auto slot = static_cast<Slot>(found - program.variables.begin());
  return {.kind = ExpressionKind::name, .name = name, .slot = slot};
}

}  // namespace

Dynamic run(std::string_view text, std::string_view file_name, const RunOptions& options) {
  Program program = parse(text, file_name);
  check(program, options.params);
  const Expression result = result_of(program, options.result);
  mark_last_uses(program, options.result.empty() ? Slots{} : Slots{result.slot});
  return Interpreter(program).run(result);
}

}  // namespace tegula::job
