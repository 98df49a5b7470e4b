#include "exec/ending.hpp"

#include "exec/syntax_walk.hpp"

namespace tegula::exec {

/// Names the job's line, unless the error came in with an input.
Error Ending::located(const Error& error) const {
  for (const auto& program : programs_) {
    bool is_own = false;
    for_each_expression(program->body, [&](const job::Expression& expression) {
      is_own =
          is_own || (!expression.operands.empty() && expression.position + 1 == error.origin());
    });
    if (is_own) return {error.kind(), program->source.locate(error.origin() - 1, error.what())};
  }
  return error;
}

void Ending::wait() const {
  try {
    detail::wait_for(*outcome_);
  } catch (const Error& error) {
    throw located(error);
  }
}

std::optional<Error> Ending::block() const {
  outcome_->block();
  if (!outcome_->failure()) return std::nullopt;
  return located(outcome_->failure()->error);
}

}  // namespace tegula::exec
