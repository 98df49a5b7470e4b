#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"
#include "kernels/runs.hpp"

// Kernels that write to the places that int64 indices name along one axis.

namespace tegula {

/// Adds those values whose indices point into the output. The inputs are the output so far (if
/// `resumes`), the values, and the indices.
struct ScatterAdd {
  static constexpr std::string_view kernel = "scatter_add";
  DType dtype;  ///< float32 or float64.
  bool resumes;
  bool shared;  ///< One vector of indices serves every line; otherwise each value has its own.
  AxisLayout values;
  Index output_start;
  Index output_length;
  Index axis_length;

  auto fields() {
    return std::tie(dtype, resumes, shared, values, output_start, output_length, axis_length);
  }
};

/// Truth values that hold where a class is its line's label. The input has a label for each line.
struct MarkLabels {
  static constexpr std::string_view kernel = "mark_labels";
  AxisLayout output;
  Index first_class;
  Index classes;

  auto fields() { return std::tie(output, first_class, classes); }
};

}  // namespace tegula
