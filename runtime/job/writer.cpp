#include "job/writer.hpp"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "base/fail.hpp"

namespace tegula::job {
namespace {

using Kind = ExpressionKind;

// How tightly an expression binds. The operators that group from the left follow `comparing`.
constexpr int choosing = 0;
constexpr int either = 1;
constexpr int both = 2;
constexpr int negating = 3;
constexpr int comparing = 4;
constexpr int signing = comparing + facts_of(Operator::multiply).precedence + 1;
constexpr int raising = signing + 1;
constexpr int atomic = raising + 1;

struct Text {
  std::string text;
  int binding = atomic;
};

std::string escaped(std::string_view text, char quote, bool formatted) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte == 0x7F) {
      out += fmt::format("\\x{:02x}", byte);
      continue;
    }
    if (c == quote || c == '\\') out += '\\';
    if (formatted && (c == '{' || c == '}')) out += c;
    out += c;
  }
  return out;
}

std::string bracketed(const std::vector<std::string>& items, bool is_tuple) {
  const std::string joined = fmt::format("{}", fmt::join(items, ", "));
  if (!is_tuple) return "[" + joined + "]";
  return "(" + joined + (items.size() == 1 ? ",)" : ")");
}

Text signed_number(std::string text) {
  const int binding = text.front() == '-' ? signing : atomic;
  return {std::move(text), binding};
}

Text literal(const Dynamic& value, char quote) {
  if (const auto* truth = value.as<bool>()) return {*truth ? "True" : "False"};
  if (const auto* whole = value.as<Index>()) {
    if (*whole == INT64_MIN) return {fmt::format("({} - 1)", *whole + 1)};
    return signed_number(fmt::format("{}", *whole));
  }
  if (const auto* real = value.as<double>()) {
    const std::string digits = fmt::format("{}", *real);
    const bool looks_whole = digits.find_first_not_of("-0123456789") == std::string::npos;
    return signed_number(looks_whole ? digits + ".0" : digits);
  }
  if (const auto* text = value.as<std::string>()) {
    return {quote + escaped(*text, quote, false) + quote};
  }
  if (const auto* sequence = value.as<Sequence>()) {
    std::vector<std::string> items;
    items.reserve(sequence->items.size());
    for (const Dynamic& item : sequence->items) items.push_back(literal(item, quote).text);
    return {bracketed(items, sequence->is_tuple)};
  }
  if (value.as<Ellipsis>() != nullptr) return {"..."};
  ensure(value.as<None>() != nullptr, "a literal is neither a tensor nor a slice");
  return {"None"};
}

class ExpressionWriter {
 public:
  /// Strings inside an f-string's field need the other quote.
  explicit ExpressionWriter(char quote = '"') : quote_(quote) {}

  std::string write(const Expression& expression, int least_binding = choosing) const {
    const Text written = text_of(expression);
    return written.binding < least_binding ? "(" + written.text + ")" : written.text;
  }

 private:
  std::vector<std::string> write_each(std::span<const Expression> expressions) const {
    std::vector<std::string> texts;
    texts.reserve(expressions.size());
    for (const Expression& expression : expressions) texts.push_back(write(expression));
    return texts;
  }

  Text infix(const Expression& sides, std::string_view symbol, int binding) const {
    const bool from_right = binding == raising;
    return {fmt::format("{} {} {}", write(sides.operands[0], from_right ? atomic : binding), symbol,
                        write(sides.operands[1], from_right ? signing : binding + 1)),
            binding};
  }

  Text text_of(const Expression& expression) const {
    const std::vector<Expression>& operands = expression.operands;
    switch (expression.kind) {
      case Kind::constant:
        return literal(expression.constant, quote_);
      case Kind::name:
        return {expression.name};
      case Kind::list:
      case Kind::tuple:
        return {bracketed(write_each(operands), expression.kind == Kind::tuple)};
      case Kind::unary:
        return {std::string(facts_of(expression.operators[0]).symbol) + write(operands[0], signing),
                signing};
      case Kind::binary: {
        const OperatorFacts& facts = facts_of(expression.operators[0]);
        return infix(expression, facts.symbol,
                     facts.precedence == 0 ? raising : comparing + facts.precedence);
      }
      case Kind::in_place:
        return {fmt::format("{} {}= {}", operands[0].name, facts_of(expression.operators[0]).symbol,
                            write(operands[1]))};
      case Kind::comparison:
        return comparison(expression);
      case Kind::logical_not:
        return {"not " + write(operands[0], negating), negating};
      case Kind::logical_and:
        return infix(expression, "and", both);
      case Kind::logical_or:
        return infix(expression, "or", either);
      case Kind::choice:
        return {fmt::format("{} if {} else {}", write(operands[1], either),
                            write(operands[0], either), write(operands[2])),
                choosing};
      case Kind::attribute:
        return {write(operands[0], atomic) + "." + expression.name};
      case Kind::subscript:
        return {fmt::format("{}[{}]", write(operands[0], atomic), key(operands[1]))};
      case Kind::slice:
        return slice(operands);
      case Kind::call:
        return call(expression);
      case Kind::text:
        return formatted(operands);
      case Kind::field:
        return formatted({&expression, 1});
    }
    fail("internal error: an expression has no kind");
  }

  Text comparison(const Expression& sides) const {
    std::string text = write(sides.operands[0], comparing + 1);
    for (std::size_t i = 0; i < sides.operators.size(); ++i) {
      text += fmt::format(" {} {}", facts_of(sides.operators[i]).symbol,
                          write(sides.operands[i + 1], comparing + 1));
    }
    return {text, comparing};
  }

  /// A slice cannot stand inside round brackets.
  std::string key(const Expression& expression) const {
    if (expression.kind != Kind::tuple || expression.operands.empty()) return write(expression);
    const std::string tuple = write(expression);
    return tuple.substr(1, tuple.size() - 2);
  }

  Text slice(const std::vector<Expression>& bounds) const {
    std::vector<std::string> texts = write_each(bounds);
    for (std::string& text : texts) {
      if (text == "None") text.clear();
    }
    if (texts.back().empty()) texts.pop_back();
    return {fmt::format("{}", fmt::join(texts, ":"))};
  }

  Text call(const Expression& expression) const {
    std::vector<std::string> arguments = write_each(expression.operands);
    std::size_t position = arguments.size() - expression.keywords.size();
    for (const std::string& keyword : expression.keywords) {
      arguments[position++].insert(0, keyword + "=");
    }
    return {fmt::format("{}({})", expression.name, fmt::join(arguments, ", "))};
  }

  /// What stands between an f-string's quotes, or nothing if a field cannot stand there.
  std::optional<std::string> between_quotes(const Expression& part) const {
    if (part.kind == Kind::constant) return escaped(*part.constant.as<std::string>(), quote_, true);
    std::string text;
    if (part.kind == Kind::text) {
      for (const Expression& inner : part.operands) {
        const auto piece = between_quotes(inner);
        if (!piece) return std::nullopt;
        text += *piece;
      }
      return text;
    }
    text = ExpressionWriter(quote_ == '"' ? '\'' : '"').write(part.operands[0]);
    const auto spec = between_quotes(part.operands[1]);
    if (!spec || text.find_first_of({quote_, '\\'}) != std::string::npos) return std::nullopt;
    return fmt::format("{{{}{}{}{}{}}}", text, part.name.empty() ? "" : "!", part.name,
                       spec->empty() ? "" : ":", *spec);
  }

  Text formatted(std::span<const Expression> parts) const {
    std::string text;
    bool is_one_string = true;
    for (const Expression& part : parts) {
      if (const auto piece = between_quotes(part)) {
        text += *piece;
        continue;
      }
      // A param's value has brought quotes into the field.
      if (!part.name.empty() || between_quotes(part.operands[1]) != "") {
        refuse("a formatted field holds a quote or a backslash; give its value a name first");
      }
      text += fmt::format("{0} + str({1}) + f{0}", quote_, write(part.operands[0]));
      is_one_string = false;
    }
    return {fmt::format("f{0}{1}{0}", quote_, text), is_one_string ? atomic : choosing};
  }

  char quote_;
};

void append_block(const Block& block, std::size_t depth, std::string& out);

void append_statement(const Statement& statement, std::size_t depth, std::string& out) {
  const auto side = [&](std::size_t i) {
    return ExpressionWriter().write(statement.expressions[i]);
  };
  const auto line = [&](const std::string& text) {
    out += std::string(4 * depth, ' ') + text + '\n';
  };
  const auto suite = [&](const std::string& head, std::size_t block) {
    line(head + ":");
    append_block(statement.blocks[block], depth + 1, out);
  };
  const std::size_t sides = statement.expressions.size();
  switch (statement.kind) {
    case StatementKind::evaluate:
      return line(side(0));
    case StatementKind::assign: {
      std::string targets;
      for (std::size_t i = 1; i < sides; ++i) targets += side(i) + " = ";
      return line(statement.expressions[0].kind == Kind::in_place ? side(0) : targets + side(0));
    }
    case StatementKind::assertion:
      return line("assert " + side(0) + (sides > 1 ? ", " + side(1) : ""));
    case StatementKind::branch:
      for (std::size_t i = 0; i < statement.blocks.size(); ++i) {
        suite(i == sides ? "else" : (i == 0 ? "if " : "elif ") + side(i), i);
      }
      return;
    case StatementKind::while_loop:
      return suite("while " + side(0), 0);
    case StatementKind::for_loop:
      return suite("for " + side(1) + " in " + side(0), 0);
    case StatementKind::leave_loop:
      return line("break");
    case StatementKind::next_round:
      return line("continue");
    case StatementKind::pass:
      return line("pass");
  }
}

void append_block(const Block& block, std::size_t depth, std::string& out) {
  for (const Statement& statement : block.statements) append_statement(statement, depth, out);
}

}  // namespace

std::string write_block(const Block& block) {
  std::string text;
  append_block(block, 0, text);
  return text;
}

std::string write_literal(const Dynamic& value) { return literal(value, '"').text; }

}  // namespace tegula::job
