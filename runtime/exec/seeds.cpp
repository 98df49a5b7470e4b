#include "exec/seeds.hpp"

#include <algorithm>

#include "exec/syntax_walk.hpp"
#include "graph/build.hpp"
#include "job/expression_parser.hpp"

namespace tegula::exec {
namespace {

using job::Expression;
using job::ExpressionKind;
using job::Statement;

/// The `seed=` of each call in the statement's own line that leaves it open.
std::vector<Expression*> open_seeds(Statement& statement) {
  std::vector<Expression*> seeds;
  for (Expression& side : statement.expressions) {
    for_each_part(side, [&seeds](Expression& call) {
      if (call.function == nullptr || !draws_seeds(*call.function)) return;
      if (argument_for(call, "seed") == nullptr) {
        call.keywords.emplace_back("seed");
        call.operands.push_back(job::constant_at(call.position, None{}));
      }
      Expression* seed = argument_for(call, "seed");
      const bool is_none = seed->kind == ExpressionKind::constant && seed->constant.as<None>();
      if (is_none) seeds.push_back(seed);
    });
  }
  return seeds;
}

bool has_open_seeds_within(Statement& statement) {
  for (job::Block& block : statement.blocks) {
    for (Statement& inner : block.statements) {
      if (!open_seeds(inner).empty() || has_open_seeds_within(inner)) return true;
    }
  }
  return false;
}

Statement assignment(Expression value, const Expression& name) {
  return {job::StatementKind::assign, value.position, {std::move(value), name}};
}

void count_seeds(job::Block& block, const Expression& counter) {
  std::vector<Statement> statements;
  for (Statement& statement : block.statements) {
    const std::vector<Expression*> seeds = open_seeds(statement);
    const auto number = [&](Index value) { return job::constant_at(statement.position, value); };
    Index later = std::ssize(seeds);
    if (later > 0) {
      Expression sum = binary(job::Operator::add, counter, number(later));
      sum.kind = ExpressionKind::in_place;
      statements.push_back(assignment(std::move(sum), counter));
    }
    for (Expression* seed : seeds) {
      *seed = --later == 0 ? counter : binary(job::Operator::subtract, counter, number(later));
    }
    for (job::Block& inner : statement.blocks) count_seeds(inner, counter);
    statements.push_back(std::move(statement));
  }
  block.statements = std::move(statements);
}

Expression new_variable(job::Program& program, std::string name) {
  auto& names = program.variables;
  while (std::find(names.begin(), names.end(), name) != names.end()) name += '_';
  names.push_back(name);
  return {.kind = ExpressionKind::name,
          .name = std::move(name),
          .slot = static_cast<job::Slot>(names.size() - 1)};
}

}  // namespace

void fix_seeds(job::Program& program) {
  std::vector<Statement>& statements = program.body.statements;
  if (std::any_of(statements.begin(), statements.end(), has_open_seeds_within)) {
    const Expression counter = new_variable(program, "last_seed");
    count_seeds(program.body, counter);
    statements.insert(statements.begin(),
                      assignment(job::constant_at(0, first_automatic_seed - 1), counter));
    return;
  }
  Index next = first_automatic_seed;
  for (Statement& statement : statements) {
    for (Expression* seed : open_seeds(statement)) seed->constant = next++;
  }
}

bool draws_seeds(const Function& function) {
  const Parameter* seed = find_parameter(function, "seed");
  return seed != nullptr && seed->fallback && seed->fallback->as<None>() != nullptr;
}

bool is_automatic_seed(const Dynamic& number) {
  constexpr Index most_drawn = Index{1} << 40;
  const auto* seed = number.as<Index>();
  return seed != nullptr && *seed >= first_automatic_seed &&
         *seed < first_automatic_seed + most_drawn;
}

Index draw_seed() { return first_automatic_seed + static_cast<Index>(next_seed()); }

}  // namespace tegula::exec
