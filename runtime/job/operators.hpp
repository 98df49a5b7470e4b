#pragma once

#include "graph/dynamic.hpp"
#include "job/syntax.hpp"

// Operators on any values: the table's functions where a tensor takes part, otherwise as in Python.

namespace tegula::job {

Dynamic apply_unary(Operator op, Dynamic operand);

/// Comparisons included.
Dynamic apply_binary(Operator op, Dynamic left, Dynamic right);

/// As `apply_binary`, but `list += items` takes whatever a loop can run over.
Dynamic apply_in_place(Operator op, Dynamic left, Dynamic right);

}  // namespace tegula::job
