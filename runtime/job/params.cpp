#include "job/params.hpp"

#include <optional>

#include "base/fail.hpp"
#include "job/expression_parser.hpp"
#include "job/literals.hpp"
#include "job/operators.hpp"
#include "job/parser.hpp"
#include "job/values.hpp"

namespace tegula::job {
namespace {

/// The value of a number, string, truth value or None, or of a list or tuple of them.
std::optional<Dynamic> literal_value(const Expression& expression) {
  if (expression.kind == ExpressionKind::constant) return expression.constant;
  if (expression.kind == ExpressionKind::name &&
      (expression.name == "nan" || expression.name == "inf")) {
    return *read_real_number(expression.name);
  }
  Sequence items{{}, expression.kind == ExpressionKind::tuple};
  for (const Expression& operand : expression.operands) {
    std::optional<Dynamic> item = literal_value(operand);
    if (!item) return std::nullopt;
    items.items.push_back(std::move(*item));
  }
  if (expression.kind == ExpressionKind::list || items.is_tuple) return items;
  if (expression.kind != ExpressionKind::unary || !is_number(items.items[0])) return std::nullopt;
  if (expression.operators[0] == Operator::invert) return std::nullopt;
  return apply_unary(expression.operators[0], std::move(items.items[0]));
}

/// What `text` means as a literal, and otherwise the text itself.
Dynamic read_literal(const std::string& text) {
  try {
    const Program program = parse(text, "--set");
    const auto& statements = program.body.statements;
    if (statements.size() != 1 || statements[0].kind != StatementKind::evaluate) return text;
    return literal_value(statements[0].expressions[0]).value_or(text);
  } catch (const Error&) {
    return text;  // Such as a path.
  }
}

Dynamic value_like(const Dynamic& fallback, const std::string& name, const std::string& text) {
  const auto refuse_text = [&](std::string_view wanted) {
    refuse("param: '{}' must be {}, like its default, but --set gives '{}'", name, wanted, text);
  };
  if (fallback.as<std::string>() != nullptr) return text;
  if (fallback.as<bool>() != nullptr) {
    if (text == "True" || text == "true" || text == "1") return true;
    if (text != "False" && text != "false" && text != "0") refuse_text("True or False");
    return false;
  }
  Dynamic value = read_literal(text);
  if (value.as<None>() != nullptr || !is_number(fallback)) return value;
  if (!is_number(value)) refuse_text("a number");
  return fallback.as<double>() != nullptr ? real_of(value) : value;
}

}  // namespace

Expression param_value(const std::string& name, const std::string& text, const Expression* fallback,
                       Position position) {
  Dynamic like;
  if (fallback != nullptr) {
    const bool is_f_string = fallback->kind == ExpressionKind::text;
    like = is_f_string ? std::string() : literal_value(*fallback).value_or(None{});
  }
  return constant_at(position, value_like(like, name, text));
}

}  // namespace tegula::job
