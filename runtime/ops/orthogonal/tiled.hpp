#pragma once

#include <vector>

#include <tegula/tensor.hpp>

// The tile algorithms. Each takes single matrices of float32 or float64 that are not empty.

namespace tegula {

/// Factors the first `factored` columns of `a`, and applies Qᵀ to the rest. Returns the first
/// min(rows, `factored`) rows of the result, and then, if `q_columns` is not 0, Q. That has as many
/// columns as those rows, or is square. The columns of `beside` count as further ones of `a`.
std::vector<Tensor> tiled_qr(Tensor a, Index factored, Index q_columns, Tensor beside = {});

/// The eigenvalues of the lower triangle, and then the vectors if they are wanted.
std::vector<Tensor> tiled_eigh(Tensor a, bool vectors);

/// The singular values of a square matrix, and then U and V if they are wanted.
std::vector<Tensor> tiled_svd(Tensor a, bool vectors);

/// The pseudo-inverse of a square `a`, times `b`. It forms no singular vectors.
Tensor tiled_least_norm(Tensor a, Tensor b, double cutoff);

}  // namespace tegula
