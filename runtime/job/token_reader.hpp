#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "job/lexer.hpp"
#include "job/syntax.hpp"

namespace tegula::job {

/// The parsers' place among the tokens, and how deeply they have recursed.
class TokenReader {
 public:
  TokenReader(const Source& source, std::vector<Token> tokens, int depth = 0)
      : source_(source), tokens_(std::move(tokens)), depth_(depth) {}

  const Source& source() const { return source_; }
  int depth() const { return depth_; }

  const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  /// Whether that token is this keyword or symbol.
  bool at(std::string_view text, std::size_t ahead = 0) const { return peek(ahead).text == text; }
  bool at(TokenKind kind) const { return peek().kind == kind; }

  /// Takes the next token if it is that.
  template <class Wanted>
  bool accept(Wanted wanted) {
    const bool found = at(wanted);
    if (found) next();
    return found;
  }
  void expect(std::string_view text);
  /// Takes the next token if it is an operator from `first` to `last`, followed by `suffix`.
  std::optional<Operator> accept_operator(Operator first, Operator last,
                                          std::string_view suffix = "");

  [[noreturn]] void refuse_next(std::string_view cause) const;
  /// Says what should have come next, or else that the next token is not part of the language.
  [[noreturn]] void refuse_unexpected(std::string_view wanted) const;

  /// Calls `parse` one level deeper.
  template <class Parse>
  auto nested(Parse parse) {
    require_within_limit(++depth_, peek().position);
    auto parsed = parse();
    --depth_;
    return parsed;
  }

  /// An expression over `operands`, unless it would nest too deeply.
  Expression join(ExpressionKind kind, Position position, std::vector<Expression> operands) const;

  template <class... Operands>
  Expression make(ExpressionKind kind, Position position, Operands... operands) const {
    std::vector<Expression> all;
    all.reserve(sizeof...(operands));
    (all.push_back(std::move(operands)), ...);
    return join(kind, position, std::move(all));
  }

 private:
  void require_within_limit(int depth, Position position) const;

  const Source& source_;
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
  int depth_;
};

}  // namespace tegula::job
