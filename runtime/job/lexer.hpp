#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "job/source.hpp"

namespace tegula::job {

enum class TokenKind : std::uint8_t {
  name,
  keyword,
  number,
  string,  ///< With its prefix and quotes.
  symbol,
  newline,
  indent,
  dedent,
  end,
};

struct Token {
  TokenKind kind;
  Position position;
  std::string_view text;  ///< Points into the source.
};

/// The whole source's tokens; the last is `end`.
std::vector<Token> tokenize(const Source& source);

/// The tokens of `part`, a piece of the source's text that stands between braces in an f-string.
std::vector<Token> tokenize_field(const Source& source, std::string_view part);

}  // namespace tegula::job
