#include "exec/confined_job.hpp"

#include <map>

#include "base/fail.hpp"
#include "exec/compilation.hpp"
#include "exec/labels.hpp"
#include "exec/seeds.hpp"
#include "exec/syntax_walk.hpp"
#include "graph/build.hpp"
#include "job/builtins.hpp"
#include "job/checker.hpp"
#include "job/evaluator.hpp"
#include "job/liveness.hpp"
#include "job/parser.hpp"
#include "job/text.hpp"
#include "job/values.hpp"

namespace tegula::exec {
namespace {

using job::StatementKind;
using Arguments = std::span<Dynamic>;

Dynamic load_constant(const Function& /*load*/, Arguments arguments) {
  const auto* path = arguments[0].as<std::string>();
  const auto* name = arguments[1].as<std::string>();
  if (path == nullptr || *path != constants_file || name == nullptr) {
    refuse("load: a compiled job reads only its own constants, by name from {}", constants_file);
  }
  return Compilation::current()->constant(*name);
}

bool holds_tensor(const Dynamic& value) {
  const auto* list = value.as<Sequence>();
  if (list == nullptr) return job::is_tensor(value);
  return std::any_of(list->items.begin(), list->items.end(), holds_tensor);
}

Dynamic print_nothing(const Function& /*print*/, Arguments arguments) {
  if (holds_tensor(arguments[0])) refuse("print: a compiled job gives tensors out with target()");
  return None{};
}

Dynamic refuse_effect(const Function& function, Arguments /*arguments*/) {
  refuse("{}: a compiled job touches no files; it gives tensors out with target()", function.name);
}

Dynamic call_seeded(const Function& function, Arguments arguments) {
  const auto seed = find_parameter(function, "seed") - function.parameters.data();
  if (arguments[static_cast<std::size_t>(seed)].as<None>() != nullptr) {
    refuse("{}: in a compiled job, give seed= a number or leave it out", function.name);
  }
  const Function& original = job::table_function(function.name);
  return original.body(original, arguments);
}

using Substitutes = std::map<const Function*, Function>;

Substitutes gather_substitutes() {
  Substitutes all;
  const auto substitute = [&all](const Function& function, auto body) {
    all.emplace(&function, function).first->second.body = body;
  };
  const Function& load = job::table_function("load");
  for (const Function& function : all_functions()) {
    if (function.family == load.family) substitute(function, refuse_effect);
    if (draws_seeds(function)) substitute(function, call_seeded);
  }
  substitute(load, load_constant);
  substitute(*job::find_builtin("print"), print_nothing);
  return all;
}

/// Unlike `job::run`, it takes a job that has been rewritten, and never waits or checkpoints.
class Caller {
 public:
  explicit Caller(const job::Program& program) : evaluator_(program) {}
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() { set_origin(0); }

  job::Position position() const { return evaluator_.position(); }

  /// Gives the `break` or `continue` that ended the block, or else `pass`.
  StatementKind go_through(const job::Block& block) {
    for (const job::Statement& statement : block.statements) {
      const StatementKind jump = go_through(statement);
      if (jump != StatementKind::pass) return jump;
    }
    return StatementKind::pass;
  }

 private:
  bool holds(const job::Expression& condition) {
    const Dynamic value = evaluator_.evaluate(condition);
    evaluator_.move_to(condition.position);
    if (job::is_tensor(value)) refuse("a compiled job cannot wait for a condition on a tensor");
    return job::truth_of(value);
  }

  bool goes_on_after(const job::Block& body) {
    return go_through(body) != StatementKind::leave_loop;
  }

  StatementKind go_through(const job::Statement& statement) {
    const std::vector<job::Expression>& sides = statement.expressions;
    switch (statement.kind) {
      case StatementKind::evaluate:
      case StatementKind::assign: {
        const Dynamic value = evaluator_.evaluate(sides[0]);
        for (std::size_t i = 1; i < sides.size(); ++i) evaluator_.assign(sides[i], value);
        break;
      }
      case StatementKind::assertion:
        if (holds(sides[0])) break;
        refuse("assertion failed{}",
               sides.size() > 1 ? ": " + job::text_of(evaluator_.evaluate(sides[1])) : "");
      case StatementKind::branch: {
        std::size_t chosen = 0;
        while (chosen < sides.size() && !holds(sides[chosen])) ++chosen;
        if (chosen == statement.blocks.size()) break;
        return go_through(statement.blocks[chosen]);
      }
      case StatementKind::while_loop:
        while (holds(sides[0]) && goes_on_after(statement.blocks[0])) continue;
        break;
      case StatementKind::for_loop: {
        job::Items items = evaluator_.items_of(sides[0]);
        for (bool onward = true; onward && items.left() > 0;) {
          evaluator_.assign(sides[1], evaluator_.next_of(items, statement.position));
          onward = goes_on_after(statement.blocks[0]);
        }
        break;
      }
      default:
        return statement.kind;
    }
    return StatementKind::pass;
  }

  job::Evaluator evaluator_;
};

}  // namespace

void confine(job::Program& program) {
  static const Substitutes substitutes = gather_substitutes();
  for_each_expression(program.body, [](job::Expression& call) {
    for (const Function** callee : {&call.function, &call.builtin}) {
      const auto found = substitutes.find(*callee);
      if (found != substitutes.end()) *callee = &found->second;
    }
  });
}

std::shared_ptr<const job::Program> parse_confined(std::string_view text,
                                                   std::string_view file_name) {
  const auto program = std::make_shared<job::Program>(job::parse(text, file_name));
  job::check(*program, {});
  confine(*program);
  // Under `apply`, a name that lingered would keep its value whole in memory.
  job::mark_last_uses(*program, {});
  return program;
}

void make_calls(const job::Program& program) {
  Caller caller(program);
  try {
    caller.go_through(program.body);
  } catch (const Error& error) {
    throw Error(error.kind(), locate(program.source, caller.position(), error.what()));
  }
}

}  // namespace tegula::exec
