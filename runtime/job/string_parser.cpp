#include <algorithm>
#include <utility>

#include "job/expression_parser.hpp"
#include "job/literals.hpp"

namespace tegula::job {
namespace {

/// Where the expression at the front of an f-string's field ends.
std::size_t length_of_field_expression(std::string_view text) {
  int brackets = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\'') {
      i = std::min(text.find(c, i + 1), text.size());
    } else if (c == '(' || c == '[') {
      ++brackets;
    } else if (c == ')' || c == ']') {
      --brackets;
    } else if (text.substr(i + 1).starts_with('=') &&
               std::string_view("=!<>").find(c) != text.npos) {
      ++i;
    } else if (c == '}' || (brackets <= 0 && (c == ':' || c == '!' || c == '='))) {
      return i;
    }
  }
  return text.size();
}

/// Gathers literal text and fields into one expression.
class TextParser {
 public:
  TextParser(TokenReader& tokens, Position position) : tokens_(tokens), position_(position) {}

  /// Reads to the end of the body or, in a format spec, up to the brace that ends it.
  void read(StringLiteral& literal, bool in_spec) {
    std::string_view& body = literal.body;
    while (!body.empty() && !(in_spec && body.front() == '}')) {
      const char c = body.front();
      if (!literal.formatted || (c != '{' && c != '}')) {
        take_character(tokens_.source(), body, literal.raw, pending_);
      } else if (!in_spec && body.substr(1).starts_with(c)) {
        pending_ += c;
        body.remove_prefix(2);
      } else if (c == '{') {
        parts_.push_back(tokens_.nested([&] { return read_field(literal); }));
      } else {
        tokens_.source().refuse_at(position_of(body), "write }} for a brace in an f-string");
      }
    }
  }

  Expression finish() {
    if (parts_.empty()) return constant_at(position_, std::move(pending_));
    close_literal_part();
    return tokens_.join(ExpressionKind::text, position_, std::move(parts_));
  }

 private:
  Position position_of(std::string_view part) const {
    return static_cast<Position>(part.data() - tokens_.source().text().data());
  }

  void close_literal_part() {
    if (!pending_.empty()) parts_.push_back(constant_at(position_, std::exchange(pending_, {})));
  }

  Expression parse_field_expression(std::string_view text) const {
    TokenReader inner(tokens_.source(), tokenize_field(tokens_.source(), text), tokens_.depth());
    Expression value = parse_expressions(inner);
    if (!inner.at(TokenKind::end)) inner.refuse_unexpected("'}'");
    return value;
  }

  Expression read_field(StringLiteral& literal) {
    std::string_view& body = literal.body;
    const Position position = position_of(body);
    body.remove_prefix(1);
    std::size_t length = length_of_field_expression(body);
    Expression value = parse_field_expression(body.substr(0, length));
    const bool echoes = body.substr(length).starts_with('=');
    if (echoes) {
      length = std::min(body.find_first_not_of(' ', length + 1), body.size());
      pending_ += body.substr(0, length);
    }
    body.remove_prefix(length);
    close_literal_part();

    std::string conversion = echoes && body.starts_with('}') ? "r" : "";
    if (body.starts_with("!r") || body.starts_with("!s")) {
      conversion = body.substr(1, 1);
      body.remove_prefix(2);
    }
    TextParser spec(tokens_, position);
    if (body.starts_with(':')) {
      body.remove_prefix(1);
      spec.read(literal, true);
    }
    if (!body.starts_with('}')) tokens_.source().refuse_at(position_of(body), "expected '}'");
    body.remove_prefix(1);
    Expression field =
        tokens_.make(ExpressionKind::field, position, std::move(value), spec.finish());
    field.name = std::move(conversion);
    return field;
  }

  TokenReader& tokens_;
  Position position_;
  std::string pending_;
  std::vector<Expression> parts_;
};

}  // namespace

Expression parse_strings(TokenReader& tokens) {
  TextParser text(tokens, tokens.peek().position);
  for (; tokens.at(TokenKind::string); tokens.next()) {
    StringLiteral literal = split_string(tokens.source(), tokens.peek());
    text.read(literal, false);
  }
  return text.finish();
}

}  // namespace tegula::job
