#pragma once

#include <optional>

#include "graph/dynamic.hpp"
#include "job/syntax.hpp"

// Python's arithmetic on plain numbers, except that a whole number past 64 bits is an error.

namespace tegula::job {

/// Nothing if the operator does not apply to such numbers.
std::optional<Dynamic> compute(Operator op, const Dynamic& left, const Dynamic& right);

/// Drops the fraction.
Index truncate(double real);

/// To the nearest multiple of 10^-digits, and to even on a tie. The type stays.
Dynamic round_to_digits(const Dynamic& number, Index digits);

}  // namespace tegula::job
