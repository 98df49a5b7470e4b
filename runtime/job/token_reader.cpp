#include "job/token_reader.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"

namespace tegula::job {
namespace {

constexpr auto python_only = std::to_array<std::string_view>(
    {"as", "async", "await", "class", "def", "del", "except", "finally", "from", "global", "import",
     "lambda", "nonlocal", "raise", "return", "try", "with", "yield"});

std::string describe(const Token& token) {
  switch (token.kind) {
    case TokenKind::newline:
      return "the end of the line";
    case TokenKind::indent:
      return "an indented line";
    case TokenKind::dedent:
      return "the end of the block";
    case TokenKind::end:
      return "the end";
    case TokenKind::string:
      return "a string";
    default:
      return fmt::format("'{}'", token.text.substr(0, 40));
  }
}

}  // namespace

const Token& TokenReader::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& TokenReader::next() {
  const Token& token = peek();
  ++next_;
  return token;
}

void TokenReader::expect(std::string_view text) {
  if (!accept(text)) refuse_unexpected(fmt::format("'{}'", text));
}

std::optional<Operator> TokenReader::accept_operator(Operator first, Operator last,
                                                     std::string_view suffix) {
  std::string_view symbol = peek().text;
  if (!at(TokenKind::symbol) || !symbol.ends_with(suffix)) return std::nullopt;
  symbol.remove_suffix(suffix.size());
  for (auto i = static_cast<std::size_t>(first); i <= static_cast<std::size_t>(last); ++i) {
    if (operator_facts[i].symbol != symbol) continue;
    next();
    return static_cast<Operator>(i);
  }
  return std::nullopt;
}

void TokenReader::refuse_next(std::string_view cause) const {
  source_.refuse_at(peek().position, cause);
}

void TokenReader::refuse_unexpected(std::string_view wanted) const {
  if (std::find(python_only.begin(), python_only.end(), peek().text) != python_only.end()) {
    refuse_next(fmt::format("a job has no '{}'; that needs Python or C++", peek().text));
  }
  refuse_next(fmt::format("expected {}, not {}", wanted, describe(peek())));
}

Expression TokenReader::join(ExpressionKind kind, Position position,
                             std::vector<Expression> operands) const {
  Expression joined{kind, position, std::move(operands)};
  for (const Expression& operand : joined.operands) {
    joined.depth = std::max(joined.depth, operand.depth + 1);
  }
  require_within_limit(joined.depth, position);
  return joined;
}

void TokenReader::require_within_limit(int depth, Position position) const {
  if (depth <= nesting_limit) return;
  source_.refuse_at(position, fmt::format("this is nested more than {} levels deep, counting each "
                                          "operator of a chain; split it into several statements",
                                          nesting_limit));
}

}  // namespace tegula::job
