#pragma once

#include <cstdint>

#include <tegula/enums.hpp>

#include "kernels/map.hpp"

// A partial result is one to three tiles, its planes, with a 64-bit number for each element of the
// result. The elements that are reduced are float64, int64 or uint64.

namespace tegula {

enum class Reducer : std::uint8_t {
  sum,
  product,
  maximum,
  minimum,
  first_maximum,  ///< Planes: the value, and its position. A NaN beats every number.
  first_minimum,
  /// Planes: one of the elements, the mean's distance from it, and the sum of squared deviations.
  /// Splitting the mean in two keeps the digits of data that lie far from zero.
  moments,
};

constexpr std::size_t most_planes = 3;

constexpr bool finds_position(Reducer reducer) {
  return reducer == Reducer::first_maximum || reducer == Reducer::first_minimum;
}
constexpr std::size_t plane_count(Reducer reducer) {
  return reducer == Reducer::moments ? 3 : finds_position(reducer) ? 2 : 1;
}

/// Reduces what `elements` computes to a partial result, without ever holding it whole.
/// The order of the operations depends on the box and the axes alone.
struct Reduce {
  static constexpr std::string_view kernel = "reduce";
  Reducer reducer;
  Map elements;
  Word axes;  ///< Bit `i` is set if axis `i` of the box is reduced.
  /// For positions: that of the box's first element, and the step along each axis of the box.
  Index first_position;
  WordSpan position_steps;
  /// A program from the planes to a value, which is then the only output; or nothing.
  WordSpan ending{};

  auto fields() {
    return std::tie(reducer, elements, axes, first_position, position_steps, ending);
  }
};

/// Merges two partial results: the inputs are the planes of the left, then those of the right.
struct MergePartials {
  static constexpr std::string_view kernel = "merge_partials";
  Reducer reducer;
  DType dtype;
  Index left_count;  ///< How many elements each of its numbers stands for.
  Index right_count;

  auto fields() { return std::tie(reducer, dtype, left_count, right_count); }
};

}  // namespace tegula
