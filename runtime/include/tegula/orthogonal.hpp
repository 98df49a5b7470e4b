#pragma once

#include <optional>
#include <string>

#include <tegula/tensor.hpp>

// Factorisations by orthogonal transformations. A matrix is the last two axes of a tensor, and
// earlier axes make a stack of them. Integers give float64, and the narrow floats float32. Shapes
// and order are NumPy's. The signs of vectors, and of R's rows, are arbitrary.

namespace tegula {

struct QrOptions {
  /// For m × n and k = min(m, n): "reduced" gives Q of m × k and R of k × n, "complete" gives m × m
  /// and m × n, and "r" gives the reduced R alone.
  std::string mode{"reduced"};
};

struct QrResult {
  Tensor q;  ///< Has orthonormal columns. Holds no value in mode "r".
  Tensor r;  ///< Upper triangular.
};

/// `x = q @ r`. In mode "r" a tall matrix streams, and never has to exist whole.
QrResult qr(Tensor x, const QrOptions& options = {});

struct LstsqOptions {
  /// Singular values up to this share of the largest count as zero. By default it is the size of
  /// the rounding errors.
  std::optional<double> rcond{};
};

/// Of all `x` that minimise the 2-norm of `a @ x - b`, the shortest. `b` is one vector, or matrices
/// whose columns are right-hand sides. A tall problem streams.
Tensor lstsq(Tensor a, Tensor b, LstsqOptions options = {});

struct EighOptions {
  std::string uplo{"L"};  ///< The triangle that is read: "L" for the lower, or "U".
};

struct EighResult {
  Tensor eigenvalues;   ///< Ascending.
  Tensor eigenvectors;  ///< Orthonormal columns, one for each value.
};

/// The eigenvalues and eigenvectors of a symmetric matrix.
EighResult eigh(Tensor x, const EighOptions& options = {});
/// The eigenvalues alone, for far less work.
Tensor eigvalsh(Tensor x, const EighOptions& options = {});

struct SvdOptions {
  /// Whether `u` and `vh` are square. Otherwise they have one column or row for each value, which
  /// is what a tall matrix needs.
  bool full_matrices{true};
};

struct SvdResult {
  Tensor u;
  Tensor s;  ///< Descending.
  Tensor vh;
};

/// The singular value decomposition, `x = u @ diag(s) @ vh`.
SvdResult svd(Tensor x, SvdOptions options = {});
/// The singular values alone, for far less work. A tall matrix streams.
Tensor svdvals(Tensor x);

}  // namespace tegula
