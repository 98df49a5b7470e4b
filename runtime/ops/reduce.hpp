#pragma once

#include "graph/op.hpp"
#include "kernels/reduce.hpp"

// The one reducing primitive. It runs a program on inputs that broadcast to a domain, as the
// elementwise one does, and reduces the results along some of the domain's axes.

namespace tegula {

const Op& reduce_op();

struct ReduceAttributes {
  WordSpan program;  ///< Gives float64, int64 or uint64.
  Reducer reducer;
  WordSpan shape;  ///< Of the domain.
  WordSpan tile;
  WordSpan is_reduced;  ///< 0 or 1 for each axis.
  WordSpan ending;      ///< A program from the planes of the whole partial result to the value.

  auto fields() { return std::tie(program, reducer, shape, tile, is_reduced, ending); }
};

}  // namespace tegula
