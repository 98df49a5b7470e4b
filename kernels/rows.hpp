#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Kernels on float32 or float64 tiles that hold whole rows. A row's result depends on it alone.

namespace tegula {

struct Rows {
  DType dtype;
  Index count;
  Index width;

  auto fields() { return std::tie(dtype, count, width); }
};

struct RowNorm {
  /// A layer norm subtracts the mean and adds a bias; an RMS norm does neither.
  bool centres;
  double eps;

  auto fields() { return std::tie(centres, eps); }
};

/// The inputs are the rows, the weight, and the bias if it centres.
struct NormaliseRows {
  static constexpr std::string_view kernel = "normalise_rows";
  Rows rows;
  RowNorm norm;

  auto fields() { return std::tie(rows, norm); }
};

/// The inputs are the rows, the weight and the result's gradient. The outputs are the rows'
/// gradient, and the tile's share of the weight's and of the bias's.
struct NormaliseRowsGradient {
  static constexpr std::string_view kernel = "normalise_rows_gradient";
  Rows rows;
  RowNorm norm;

  auto fields() { return std::tie(rows, norm); }
};

/// The cross-entropy of each row of logits at its int64 label. With a third input, the gradient of
/// each of those losses, it gives the gradient of the logits instead.
struct LabelLosses {
  static constexpr std::string_view kernel = "label_losses";
  Rows rows;

  auto fields() { return std::tie(rows); }
};

/// Kernels that take exponentials do so for this many elements at a time, or for one row.
constexpr Index exponential_batch = 2048;

}  // namespace tegula
