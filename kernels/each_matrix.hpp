#pragma once

#include "kernels/kernel.hpp"

namespace tegula {

/// Runs another kernel `count` times, each on the next equal share of every input and output.
/// Shares are aligned only as their elements are. An error names the matrix, unless it is alone.
struct EachMatrix {
  static constexpr std::string_view kernel = "each_matrix";
  std::string_view inner;
  WordSpan arguments;
  Index count;
  /// The position of the first matrix in its stack, and the stack's length.
  Index first;
  Index total;

  auto fields() { return std::tie(inner, arguments, count, first, total); }
};

}  // namespace tegula
