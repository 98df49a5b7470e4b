#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "graph/dynamic.hpp"
#include "job/lexer.hpp"

namespace tegula::job {

/// The number that a token spells.
Dynamic number_of(const Source& source, const Token& token);

/// As Python's `int(text, base)` and `float(text)`, without spaces around the text. Nothing if it
/// is no such number or, for the first, does not fit 64 bits.
std::optional<Index> read_whole_number(std::string_view text, int base = 10);
std::optional<double> read_real_number(std::string_view text);

/// A string token, taken apart.
struct StringLiteral {
  std::string_view body;
  bool raw = false;
  bool formatted = false;
};

StringLiteral split_string(const Source& source, const Token& token);

/// Moves one byte or escape sequence from the front of `body`, a piece of the source, to `out`.
void take_character(const Source& source, std::string_view& body, bool raw, std::string& out);

}  // namespace tegula::job
