#include "job/parser.hpp"

#include "base/fail.hpp"
#include "job/expression_parser.hpp"

namespace tegula::job {
namespace {

class StatementParser {
 public:
  explicit StatementParser(const Source& source) : tokens_(source, tokenize(source)) {}

  Block parse_until(TokenKind end) {
    Block block;
    while (!tokens_.accept(end)) {
      if (tokens_.at(TokenKind::indent)) tokens_.refuse_next("this line is indented too far");
      if (tokens_.at("if")) {
        block.statements.push_back(parse_branch());
      } else if (tokens_.at("for") || tokens_.at("while")) {
        block.statements.push_back(parse_loop());
      } else {
        parse_line(block);
      }
    }
    return block;
  }

 private:
  Block parse_body() {
    if (tokens_.at("=")) tokens_.refuse_next("write == to compare");
    tokens_.expect(":");
    if (!tokens_.accept(TokenKind::newline)) {
      Block block;
      parse_line(block);
      return block;
    }
    if (!tokens_.accept(TokenKind::indent)) tokens_.refuse_unexpected("an indented block");
    return tokens_.nested([this] { return parse_until(TokenKind::dedent); });
  }

  Statement parse_branch() {
    Statement branch{StatementKind::branch, tokens_.next().position};
    do {
      branch.expressions.push_back(parse_expression(tokens_));
      branch.blocks.push_back(parse_body());
    } while (tokens_.accept("elif"));
    if (tokens_.accept("else")) branch.blocks.push_back(parse_body());
    return branch;
  }

  Statement parse_loop() {
    const auto kind = tokens_.at("for") ? StatementKind::for_loop : StatementKind::while_loop;
    Statement loop{kind, tokens_.next().position};
    if (kind == StatementKind::for_loop) {
      Expression target = parse_loop_target(tokens_);
      require_target(target);
      tokens_.expect("in");
      loop.expressions.push_back(parse_expressions(tokens_));
      loop.expressions.push_back(std::move(target));
    } else {
      loop.expressions.push_back(parse_expression(tokens_));
    }
    ++open_loops_;
    loop.blocks.push_back(parse_body());
    --open_loops_;
    if (tokens_.at("else")) tokens_.refuse_next("a loop in a job has no 'else'");
    return loop;
  }

  /// Simple statements with semicolons between them.
  void parse_line(Block& block) {
    do {
      block.statements.push_back(parse_simple());
    } while (tokens_.accept(";") && !tokens_.at(TokenKind::newline));
    if (!tokens_.accept(TokenKind::newline)) tokens_.refuse_unexpected("the end of the line");
  }

  Statement parse_simple() {
    Statement statement{StatementKind::pass, tokens_.peek().position};
    if (tokens_.at("break") || tokens_.at("continue")) {
      if (open_loops_ == 0) {
        tokens_.refuse_next(fmt::format("'{}' is outside any loop", tokens_.peek().text));
      }
      const bool leaves = tokens_.next().text == "break";
      statement.kind = leaves ? StatementKind::leave_loop : StatementKind::next_round;
    } else if (tokens_.accept("assert")) {
      statement.kind = StatementKind::assertion;
      statement.expressions.push_back(parse_expression(tokens_));
      if (tokens_.accept(",")) statement.expressions.push_back(parse_expression(tokens_));
    } else if (!tokens_.accept("pass")) {
      statement.expressions = parse_assignment();
      const bool has_target = statement.expressions.size() > 1;
      statement.kind = has_target ? StatementKind::assign : StatementKind::evaluate;
    }
    return statement;
  }

  /// The value, then its targets if it has any.
  std::vector<Expression> parse_assignment() {
    std::vector<Expression> sides(1);
    Expression value = parse_expressions(tokens_);
    const Position position = tokens_.peek().position;
    if (const auto op = tokens_.accept_operator(Operator::add, Operator::bit_or, "=")) {
      require_target(value);
      if (value.kind != ExpressionKind::name) {
        tokens_.source().refuse_at(position, "this operator updates one name at a time");
      }
      sides.push_back(value);
      value = tokens_.make(ExpressionKind::in_place, position, std::move(value),
                           parse_expressions(tokens_));
      value.operators.push_back(*op);
    }
    while (tokens_.accept("=")) {
      require_target(value);
      sides.push_back(std::move(value));
      value = parse_expressions(tokens_);
    }
    sides.front() = std::move(value);
    return sides;
  }

  void require_target(const Expression& target) const {
    if (target.kind == ExpressionKind::tuple || target.kind == ExpressionKind::list) {
      for (const Expression& item : target.operands) require_target(item);
    } else if (target.kind == ExpressionKind::subscript) {
      tokens_.source().refuse_at(
          target.position, "values never change in place; make a new one with where() or concat()");
    } else if (target.kind != ExpressionKind::name) {
      tokens_.source().refuse_at(target.position, "only names can be assigned to");
    }
  }

  TokenReader tokens_;
  int open_loops_ = 0;
};

}  // namespace

Program parse(std::string_view text, std::string_view file_name) {
  Program program{Source(text, file_name)};
  program.body = StatementParser(program.source).parse_until(TokenKind::end);
  return program;
}

}  // namespace tegula::job
