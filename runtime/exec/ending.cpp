#include "exec/ending.hpp"

#include <algorithm>

#include "base/error_origin.hpp"
#include "exec/labels.hpp"
#include "exec/syntax_walk.hpp"
#include "graph/graph.hpp"

namespace tegula::exec {

/// Names the job's line, unless the error came in with an input.
Error Ending::located(const Error& error) const {
  for (const Run& run : runs_) {
    const job::Program* program = run.program.get();
    if (program == nullptr) continue;
    bool is_own = false;
    for_each_expression(program->body, [&](const job::Expression& expression) {
      is_own = is_own || (!expression.operands.empty() &&
                          expression.position + 1 == ErrorAccess::origin(error));
    });
    if (is_own)
      return {error.kind(), locate(program->source, ErrorAccess::origin(error) - 1, error.what())};
  }
  return error;
}

void Ending::add(std::shared_ptr<Outcome> outcome, std::shared_ptr<const job::Program> program) {
  runs_.push_back({std::move(outcome), std::move(program)});
}

bool Ending::has_ended() const {
  return std::all_of(runs_.rbegin(), runs_.rend(),
                     [](const Run& run) { return run.outcome->settled(); });
}

bool Ending::has_failed() const {
  const auto failed = [](const Run& run) { return run.outcome->failure() != nullptr; };
  return is_given_up_ || (has_ended() && std::any_of(runs_.begin(), runs_.end(), failed));
}

void Ending::wait_quietly() const {
  for (const Run& run : runs_) {
    if (const auto graph = run.outcome->graph()) graph->wait_quietly(*run.outcome);
  }
}

void Ending::wait() const {
  // Each run is waited for, so that no failure among them is left to surface later.
  std::optional<Error> first;
  for (const Run& run : runs_) {
    try {
      detail::wait_for(*run.outcome);
    } catch (const Error& error) {
      if (!first) first = located(error);
    }
  }
  if (first) throw Error(*first);
}

std::optional<Error> Ending::block() const {
  for (const Run& run : runs_) run.outcome->block();
  for (const Run& run : runs_) {
    if (const FailurePtr& failure = run.outcome->failure()) return located(failure->error);
  }
  return std::nullopt;
}

}  // namespace tegula::exec
