#include "job/expression_parser.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "job/literals.hpp"

// Recursive descent through Python's grammar, from the tightest binding to the loosest.

namespace tegula::job {
namespace {

using Kind = ExpressionKind;
using Parse = Expression (*)(TokenReader&);

Expression parse_unary(TokenReader& tokens);

Expression with_operator(Expression expression, Operator op) {
  expression.operators.push_back(op);
  return expression;
}

bool at_end_of_items(const TokenReader& tokens) {
  return tokens.at(")") || tokens.at("]") || tokens.at("=") || tokens.at(":") || tokens.at(";") ||
         tokens.at("in") || tokens.at(TokenKind::newline) || tokens.at(TokenKind::end);
}

void close_bracket(TokenReader& tokens, std::string_view bracket) {
  if (tokens.at("for")) tokens.refuse_next("a job has no comprehensions; use a for loop");
  if (!tokens.accept(bracket)) tokens.refuse_unexpected(fmt::format("',' or '{}'", bracket));
}

/// An item alone, or the tuple of items with commas between them.
Expression parse_tuple_of(TokenReader& tokens, Parse parse_item, bool colon_starts_item = false) {
  const Position position = tokens.peek().position;
  Expression first = parse_item(tokens);
  if (!tokens.at(",")) return first;
  std::vector<Expression> items;
  items.push_back(std::move(first));
  while (tokens.accept(",") &&
         (!at_end_of_items(tokens) || (colon_starts_item && tokens.at(":")))) {
    items.push_back(parse_item(tokens));
  }
  return tokens.join(Kind::tuple, position, std::move(items));
}

Expression parse_list(TokenReader& tokens, Position position) {
  std::vector<Expression> items;
  while (!tokens.at("]")) {
    items.push_back(parse_expression(tokens));
    if (!tokens.accept(",")) break;
  }
  close_bracket(tokens, "]");
  return tokens.join(Kind::list, position, std::move(items));
}

Expression parse_atom(TokenReader& tokens) {
  const Token& token = tokens.peek();
  const Position position = token.position;
  if (tokens.at(TokenKind::string)) return parse_strings(tokens);
  if (tokens.accept(TokenKind::number)) {
    return constant_at(position, number_of(tokens.source(), token));
  }
  if (tokens.accept(TokenKind::name)) {
    return {.kind = Kind::name, .position = position, .name = std::string(token.text)};
  }
  if (tokens.accept("True") || tokens.accept("False")) {
    return constant_at(position, token.text == "True");
  }
  if (tokens.accept("None")) return constant_at(position, None{});
  if (tokens.accept("...")) return constant_at(position, Ellipsis{});
  if (tokens.accept("[")) return parse_list(tokens, position);
  if (tokens.at("*") || tokens.at("**")) tokens.refuse_next("a job has no unpacking with a star");
  if (!tokens.accept("(")) tokens.refuse_unexpected("a value");
  Expression inside =
      tokens.at(")") ? Expression{Kind::tuple, position} : parse_expressions(tokens);
  close_bracket(tokens, ")");
  return inside;
}

Expression parse_key(TokenReader& tokens) {
  const Position position = tokens.peek().position;
  const auto parse_bound = [&] {
    return at_end_of_items(tokens) || tokens.at(",") ? constant_at(position, None{})
                                                     : parse_expression(tokens);
  };
  Expression start = tokens.at(":") ? parse_bound() : parse_expression(tokens);
  if (!tokens.accept(":")) return start;
  Expression stop = parse_bound();
  Expression step = tokens.accept(":") ? parse_bound() : constant_at(position, None{});
  return tokens.make(Kind::slice, position, std::move(start), std::move(stop), std::move(step));
}

/// "f" or "linalg.f". The checker decides which prefixes there are.
std::string callee_name(const TokenReader& tokens, const Expression& callee) {
  if (callee.kind == Kind::name) return callee.name;
  if (callee.kind != Kind::attribute) tokens.refuse_next("only a function can be called");
  const Expression& owner = callee.operands.front();
  return (owner.kind == Kind::name ? owner.name : "") + "." + callee.name;
}

Expression parse_call(TokenReader& tokens, const Expression& callee) {
  std::string name = callee_name(tokens, callee);
  std::vector<Expression> arguments;
  std::vector<std::string> keywords;
  tokens.expect("(");
  while (!tokens.at(")")) {
    if (tokens.at(TokenKind::name) && tokens.at("=", 1)) {
      keywords.emplace_back(tokens.next().text);
      tokens.next();
    } else if (!keywords.empty()) {
      tokens.refuse_next("an argument without a keyword cannot follow one with a keyword");
    }
    arguments.push_back(parse_expression(tokens));
    if (!tokens.accept(",")) break;
  }
  close_bracket(tokens, ")");
  Expression call = tokens.join(Kind::call, callee.position, std::move(arguments));
  call.name = std::move(name);
  call.keywords = std::move(keywords);
  return call;
}

Expression parse_postfix(TokenReader& tokens) {
  Expression value = parse_atom(tokens);
  for (;;) {
    const Position position = tokens.peek().position;
    if (tokens.at("(")) {
      value = parse_call(tokens, value);
    } else if (tokens.accept("[")) {
      Expression key = parse_tuple_of(tokens, parse_key, true);
      close_bracket(tokens, "]");
      value = tokens.make(Kind::subscript, position, std::move(value), std::move(key));
    } else if (tokens.accept(".")) {
      if (!tokens.at(TokenKind::name)) tokens.refuse_unexpected("a name");
      value = tokens.make(Kind::attribute, tokens.peek().position, std::move(value));
      value.name = tokens.next().text;
    } else {
      return value;
    }
  }
}

Expression parse_unary(TokenReader& tokens) {
  const auto parse_operand = [&] { return tokens.nested([&] { return parse_unary(tokens); }); };
  Position position = tokens.peek().position;
  if (const auto sign = tokens.accept_operator(Operator::negative, Operator::invert)) {
    return with_operator(tokens.make(Kind::unary, position, parse_operand()), *sign);
  }
  Expression base = parse_postfix(tokens);
  position = tokens.peek().position;
  if (!tokens.accept("**")) return base;
  return with_operator(tokens.make(Kind::binary, position, std::move(base), parse_operand()),
                       Operator::power);
}

/// Takes the operators whose precedence is above `floor`.
Expression parse_binary(TokenReader& tokens, int floor = 0) {
  Expression left = parse_unary(tokens);
  for (;;) {
    const auto* facts = std::find_if(operator_facts.begin(), operator_facts.end(), [&](auto& f) {
      return f.precedence > floor && tokens.at(f.symbol);
    });
    if (facts == operator_facts.end()) return left;
    const Position position = tokens.next().position;
    Expression right = tokens.nested([&] { return parse_binary(tokens, facts->precedence); });
    left = with_operator(tokens.make(Kind::binary, position, std::move(left), std::move(right)),
                         static_cast<Operator>(facts - operator_facts.begin()));
  }
}

std::optional<Operator> accept_comparison(TokenReader& tokens) {
  if (tokens.accept("in")) return Operator::in;
  if (tokens.accept("is")) return tokens.accept("not") ? Operator::is_not : Operator::is;
  if (!tokens.accept("not"))
    return tokens.accept_operator(Operator::equal, Operator::greater_equal);
  tokens.expect("in");
  return Operator::not_in;
}

Expression parse_comparison(TokenReader& tokens) {
  std::vector<Expression> sides;
  std::vector<Operator> operators;
  sides.push_back(parse_binary(tokens));
  const Position position = tokens.peek().position;
  while (const std::optional<Operator> op = accept_comparison(tokens)) {
    const bool at_singleton = tokens.at("None") || tokens.at("True") || tokens.at("False");
    if (*op >= Operator::is && !at_singleton) tokens.refuse_unexpected("None, True or False");
    operators.push_back(*op);
    sides.push_back(parse_binary(tokens));
  }
  if (operators.empty()) return std::move(sides.front());
  Expression comparison = tokens.join(Kind::comparison, position, std::move(sides));
  comparison.operators = std::move(operators);
  return comparison;
}

Expression parse_not(TokenReader& tokens) {
  if (!tokens.at("not")) return parse_comparison(tokens);
  const Position position = tokens.next().position;
  return tokens.make(Kind::logical_not, position, tokens.nested([&] { return parse_not(tokens); }));
}

Expression parse_logical(TokenReader& tokens, std::string_view word, Kind kind, Parse parse_side) {
  Expression left = parse_side(tokens);
  while (tokens.at(word)) {
    const Position position = tokens.next().position;
    left = tokens.make(kind, position, std::move(left), parse_side(tokens));
  }
  return left;
}

Expression parse_and(TokenReader& tokens) {
  return parse_logical(tokens, "and", Kind::logical_and, parse_not);
}

Expression parse_or(TokenReader& tokens) {
  return parse_logical(tokens, "or", Kind::logical_or, parse_and);
}

}  // namespace

Expression parse_expression(TokenReader& tokens) {
  return tokens.nested([&] {
    Expression value = parse_or(tokens);
    if (!tokens.at("if")) return value;
    const Position position = tokens.next().position;
    Expression condition = parse_or(tokens);
    tokens.expect("else");
    return tokens.make(Kind::choice, position, std::move(condition), std::move(value),
                       parse_expression(tokens));
  });
}

Expression parse_expressions(TokenReader& tokens) {
  return parse_tuple_of(tokens, parse_expression);
}

Expression parse_loop_target(TokenReader& tokens) { return parse_tuple_of(tokens, parse_postfix); }

}  // namespace tegula::job
