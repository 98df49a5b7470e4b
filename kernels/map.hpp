#pragma once

#include "kernels/kernel.hpp"

namespace tegula {

/// Runs a program on every element of a box, to which the inputs stretch by broadcasting.
/// Output 0 may be the buffer of an input that has the whole box and elements of its size.
struct Map {
  static constexpr std::string_view kernel = "map";
  WordSpan program;
  WordSpan lengths;  ///< Of the box, with no axis of length 1.
  WordSpan spans;    ///< For each input: bit `i` is set if it has axis `i` of the box.

  auto fields() { return std::tie(program, lengths, spans); }
};

}  // namespace tegula
