#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"
#include "kernels/runs.hpp"

// Kernels that work along one axis.

namespace tegula {

/// Fills in the elements of the output whose indices point into one tile of the source.
/// The inputs are the output so far (if `resumes`), that tile, and the int64 indices.
struct Gather {
  static constexpr std::string_view kernel = "gather";
  Index element_size;
  bool resumes;
  bool shared;  ///< One vector of indices serves every line; otherwise each element has its own.
  AxisLayout output;
  Index source_start;
  Index source_length;
  Index axis;  ///< For errors.
  Index axis_length;

  auto fields() {
    return std::tie(element_size, resumes, shared, output, source_start, source_length, axis,
                    axis_length);
  }
};

/// Running sums or products of input 0, going on from the carry in input 1 if there is one.
/// Output 1, if there is one, is the next carry.
struct Scan {
  static constexpr std::string_view kernel = "scan";
  DType dtype;  ///< float32, float64, or an integer of 64 bits.
  bool multiplies;
  AxisLayout layout;

  auto fields() { return std::tie(dtype, multiplies, layout); }
};

/// What is being sorted. Between kernels a tile is its lines one after another, each a sorted run
/// of keys: unsigned numbers in the order that is wanted, with a position each for an argsort.
struct SortOrder {
  DType dtype;
  bool descending;
  bool with_positions;

  auto fields() { return std::tie(dtype, descending, with_positions); }
  Index key_size() const { return with_positions ? 16 : 8; }
};

/// Turns a tile into sorted runs.
struct SortRuns {
  static constexpr std::string_view kernel = "sort_runs";
  SortOrder order;
  AxisLayout layout;
  Index first_position;

  auto fields() { return std::tie(order, layout, first_position); }
};

/// Merges two tiles of runs line by line, and keeps as many of the first keys as input 0 has, or
/// of the last as input 1 has.
struct MergeRuns {
  static constexpr std::string_view kernel = "merge_runs";
  SortOrder order;
  Index lines;
  bool keeps_last;

  auto fields() { return std::tie(order, lines, keeps_last); }
};

/// Turns runs back into a tile of elements, or of their positions.
struct DecodeRuns {
  static constexpr std::string_view kernel = "decode_runs";
  SortOrder order;
  AxisLayout layout;

  auto fields() { return std::tie(order, layout); }
};

/// Counts the elements of sorted input 1 below each of input 0, and adds input 2 if there is one.
struct CountBelow {
  static constexpr std::string_view kernel = "count_below";
  DType dtype;
  bool or_equal;

  auto fields() { return std::tie(dtype, or_equal); }
};

}  // namespace tegula
