#pragma once

#include "kernels/cpu/blas.hpp"
#include "kernels/triangular.hpp"

namespace tegula {

/// Throws if the diagonal, which starts at the matrix's pivot `first_pivot`, holds a zero.
template <class T>
void require_pivots(blas::View<T> triangle, Index first_pivot);

/// b = t⁻¹·b. Unlike BLIS's own, it divides by the diagonal, and is quick on small matrices.
template <class T>
void substitute(blas::Triangle triangle, blas::Diagonal diagonal, blas::View<T> t, blas::View<T> b);

/// The kernel's work on output 0, which holds C already.
void subtract_product(const SubtractProduct& product, const KernelCall& call);

}  // namespace tegula
