#pragma once

#include <span>

#include "kernels/cpu/blas.hpp"

namespace tegula {

/// R of the QR factorisation of `pieces`, one below the other, in the square `r`. It takes a few
/// rows at a time, which stay in the cache. Returns false if a column is too large or too small for
/// its square, or is not finite; `r` is then of no use.
bool tall_triangle(std::span<const blas::View<float>> pieces, blas::View<float> r);
bool tall_triangle(std::span<const blas::View<double>> pieces, blas::View<double> r);

}  // namespace tegula
