#include "job/interpreter.hpp"

#include <algorithm>

#include <tegula/session.hpp>

#include "base/error_origin.hpp"
#include "base/fail.hpp"
#include "base/origins.hpp"
#include "graph/build.hpp"
#include "io/checksum.hpp"
#include "job/checker.hpp"
#include "job/checkpointer.hpp"
#include "job/evaluator.hpp"
#include "job/liveness.hpp"
#include "job/parser.hpp"
#include "job/place.hpp"
#include "job/text.hpp"
#include "session/session_access.hpp"

namespace tegula::job {
namespace {

/// How a statement ended.
enum class Flow : std::uint8_t { onward, leave_loop, next_round };

class Interpreter {
 public:
  /// `checkpointer` may be null.
  Interpreter(const Program& program, Checkpointer* checkpointer)
      : program_(program), evaluator_(program), checkpointer_(checkpointer) {}
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter() { set_origin(0); }

  void resume(checkpoint::Snapshot snapshot) {
    evaluator_.restore(std::move(snapshot.values));
    way_in_ = place_from_value(std::move(snapshot.place));
  }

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
      if (ErrorAccess::origin(error) != 0) throw located(error, ErrorAccess::origin(error) - 1);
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

  checkpoint::Snapshot snapshot_before(const Statement& statement) const {
    const auto line =
        static_cast<Index>(current_job_text()->line_of(statement.position + 1).number);
    return {evaluator_.variables(), place_as_value(place_), line, graph_.seeds_drawn()};
  }

  /// Seals the graph at points that depend on the job alone, with checkpoints or without. Only at
  /// those can pending work be handed on early with no effect on any bit.
  ///
  /// The one seal that can change bits is where a loop that does work goes round. Python sees that
  /// too (python/native/rounds.hpp), whereas it knows neither statements nor dead variables.
  void reach(const Statement& statement) {
    const bool starts_round = std::exchange(starts_round_, false);
    if (!(starts_round && round_did_work_) && graph_.has_open_chain()) return;
    graph_.seal();
    if (checkpointer_ == nullptr) return;
    checkpointer_->offer(starts_round, [&] { return snapshot_before(statement); });
  }

  /// Whether a resumed job is still on its way down to the statement at which it goes on.
  bool is_resuming() const { return !way_in_.empty(); }

  Flow execute(const Block& block) {
    Frame& frame = place_.emplace_back();
    if (is_resuming()) {
      frame = std::move(way_in_.front());
      way_in_.pop_front();
    } else {
      evaluator_.drop(block.dead_on_entry);
    }
    const Flow flow = execute_from(frame.statement, block);
    place_.pop_back();
    return flow;
  }

  Flow execute_from(std::size_t& index, const Block& block) {
    for (; index < block.statements.size(); ++index) {
      const Statement& statement = block.statements[index];
      if (!is_resuming()) reach(statement);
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
    if (is_resuming()) return execute(branch.blocks.at(place_.back().block));
    for (std::size_t i = 0; i < branch.blocks.size(); ++i) {
      if (i == branch.expressions.size() || evaluator_.holds(branch.expressions[i])) {
        place_.back().block = i;
        return execute(branch.blocks[i]);
      }
    }
    return Flow::onward;
  }

  Flow execute_round(const Statement& loop) {
    const double work_before = graph_.work_added();
    const Flow flow = execute(loop.blocks[0]);
    starts_round_ = true;
    round_did_work_ = graph_.work_added() != work_before;
    return flow;
  }

  void execute_while(const Statement& loop) {
    while (is_resuming() || evaluator_.holds(loop.expressions[0])) {
      if (execute_round(loop) == Flow::leave_loop) break;
    }
    starts_round_ = false;
  }

  void execute_for(const Statement& loop) {
    std::optional<Items>& items = place_.back().items;
    if (!is_resuming()) items = evaluator_.items_of(loop.expressions[0]);
    while (is_resuming() || items.value().left() > 0) {
      if (!is_resuming()) {
        evaluator_.assign(loop.expressions[1], evaluator_.next_of(*items, loop.position));
      }
      if (execute_round(loop) == Flow::leave_loop) break;
    }
    starts_round_ = false;
    items.reset();
  }

  const Program& program_;
  Graph& graph_ = Graph::current();
  Evaluator evaluator_;
  Checkpointer* checkpointer_;
  Place place_;
  /// The frames of a resumed job that have not been entered yet.
  Place way_in_;
  /// The next statement starts a loop's second or later round.
  bool starts_round_ = false;
  /// The round before it has added more than recipes.
  bool round_did_work_ = false;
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

Dynamic run_with_checkpoints(const Program& program, const Expression& result,
                             const RunOptions& options) {
  CheckpointOptions settings = options.checkpoints;
  for (const auto& [name, text] : options.params) settings.identity["--set " + name] = text;
  settings.identity["the job's text"] =
      fmt::format("checksum {:016x}", io::checksum_of(program.source.text()));
  Checkpointer checkpointer(options.checkpoint_folder.value(), settings);
  try {
    Interpreter interpreter(program, &checkpointer);
    if (std::optional<checkpoint::Snapshot> snapshot = checkpointer.restore()) {
      if (!SessionAccess::is_quiet()) {
        fmt::print(stderr, "resuming from {}, at line {}\n", checkpointer.newest(),
                   std::max<Index>(snapshot->line, 1));
      }
      interpreter.resume(std::move(*snapshot));
    }
    Dynamic value = interpreter.run(result);
    checkpointer.finish();
    return value;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::stopped) throw;
  }
  checkpointer.stop();
}

}  // namespace

Dynamic run(std::string_view text, std::string_view file_name, const RunOptions& options) {
  Program program = parse(text, file_name);
  check(program, options.params);
  const Expression result = result_of(program, options.result);
  mark_last_uses(program, options.result.empty() ? Slots{} : Slots{result.slot});
  if (options.checkpoint_folder) return run_with_checkpoints(program, result, options);
  return Interpreter(program, nullptr).run(result);
}

}  // namespace tegula::job
