#pragma once

#include "job/syntax.hpp"
#include "job/token_reader.hpp"

namespace tegula::job {

Expression parse_expression(TokenReader& tokens);

/// One expression, or several with commas between them, which make a tuple.
Expression parse_expressions(TokenReader& tokens);

/// What stands between `for` and `in`.
Expression parse_loop_target(TokenReader& tokens);

/// Neighbouring strings and f-strings, as one.
Expression parse_strings(TokenReader& tokens);

inline Expression constant_at(Position position, Dynamic value) {
  return {.position = position, .constant = std::move(value)};
}

}  // namespace tegula::job
