#pragma once

#include "ops/term.hpp"

// The elementwise functions that are made of other instructions. Each takes a working type.

namespace tegula::formulas {

template <Opcode Code>
Term unary(Term x) {
  return x.apply(Code);
}
template <Opcode Code>
Term binary(Term x, Term y) {
  return x.apply(Code, y);
}
template <Opcode Code>
Term swapped(Term x, Term y) {
  return y.apply(Code, x);
}

Term abs(Term x);
Term sign(Term x);
Term square(Term x);
Term reciprocal(Term x);
Term relu(Term x);
Term erf(Term x);
Term sigmoid(Term x);
Term gelu(Term x);
Term gelu_slope(Term x);
Term logaddexp(Term x, Term y);
Term isnan(Term x);
Term isinf(Term x);
Term isfinite(Term x);
Term signbit(Term x);
/// Takes bool or any integer type.
Term invert(Term x);

}  // namespace tegula::formulas
