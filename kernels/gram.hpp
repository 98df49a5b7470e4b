#pragma once

#include "kernels/product.hpp"

// Both factors of XᵀX are the same rows, so one packed copy serves them, where BLIS makes two.

namespace tegula {

/// Rows of X that are packed at a time. Two panels of them stay in the first-level cache.
constexpr Index gram_depth = 128;

/// Whether the CPU does the product with `add_gram`.
inline bool is_gram(const Gemm& gemm) {
  return gemm.upper_only && gemm.transpose_a && !gemm.transpose_b && is_floating(gemm.dtype) &&
         gemm.n >= 96 && gemm.k >= gram_depth;
}

inline Index gram_scratch(const Gemm& gemm) {
  constexpr Index widest_panel = 48;
  return is_gram(gemm) ? (gemm.n + widest_panel) * gram_depth * size_of(gemm.dtype) : 0;
}

/// Adds XᵀX to the upper triangle of the row-major `c`, and parts of it below the diagonal.
void add_gram(const float* x, Index rows, Index columns, float* c);
void add_gram(const double* x, Index rows, Index columns, double* c);

}  // namespace tegula
