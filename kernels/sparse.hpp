#pragma once

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Kernels for samples that each list some rows of a matrix, as int64 indices which -1 ends early.

namespace tegula {

/// A tile of samples, and the tile of the matrix that it meets. Listed rows outside it are skipped.
struct RowLists {
  DType dtype;   ///< float32 or float64.
  bool resumes;  ///< Input 0 is the output so far.
  Index samples;
  Index list_length;
  Index columns;
  Index first_row;
  Index rows;
  Index all_rows;

  auto fields() {
    return std::tie(dtype, resumes, samples, list_length, columns, first_row, rows, all_rows);
  }
};

/// Adds up each sample's rows, in the order of its list. The last inputs are the lists and the
/// rows.
struct SumListedRows {
  static constexpr std::string_view kernel = "sum_listed_rows";
  RowLists lists;

  auto fields() { return std::tie(lists); }
};

/// Adds each sample's values to its rows, in the order of the samples. The last inputs are the
/// lists and the values.
struct AddToListedRows {
  static constexpr std::string_view kernel = "add_to_listed_rows";
  RowLists lists;

  auto fields() { return std::tie(lists); }
};

/// Copies int64 bucket numbers, and refuses one outside [0, count).
struct CheckBuckets {
  static constexpr std::string_view kernel = "check_buckets";
  Index count;

  auto fields() { return std::tie(count); }
};

}  // namespace tegula
