#pragma once

#include "kernels/cpu/blas.hpp"

namespace tegula {

/// As `blas::gemm`. BLIS takes a product with a side as short as a panel's without packing it, and
/// then runs at half speed on strides that are powers of two. This packs all but the thinnest.
template <class T>
void packed_gemm(blas::Number<T> alpha, blas::View<T> a, blas::View<T> b, blas::Number<T> beta,
                 blas::View<T> c);

}  // namespace tegula
