#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include <tegula/orthogonal.hpp>
#include <tegula/reductions.hpp>
#include <tegula/tensor.hpp>

// Linear algebra. The last two axes are a matrix, and any before them a stack, which broadcasts.
// Work is done and answered in float64, or in float32 for floats of up to 32 bits. An error about a
// pivot arises when the result is computed, and counts pivots from 0.

namespace tegula {

struct CholeskyOptions {
  bool upper{};  ///< Read the upper triangle, and give `u` with `x == uᵀ·u`.
};

/// The lower triangular `l` with `x == l·lᵀ`. Only the lower triangle of `x` is read. It is an
/// error if `x` is not positive definite.
Tensor cholesky(Tensor x, CholeskyOptions options = {});

struct LuResult {
  Tensor perm;  ///< In int64: row `i` of `l·u` is row `perm[i]` of the matrix.
  Tensor l;     ///< m × min(m, n), with ones on the diagonal.
  Tensor u;     ///< min(m, n) × n.
};

/// LU factors with tournament pivoting. A zero pivot is an error.
LuResult lu(Tensor x);

struct TriangularOptions {
  bool upper{};          ///< Which triangle is read.
  bool unit_diagonal{};  ///< Take the diagonal for ones, whatever it holds.
};

/// The `y` with `x1·y == x2`, where `x2` is a vector if it has one axis. It is an error if `x1` is
/// singular.
Tensor solve(Tensor x1, Tensor x2);
/// The same for a triangular `x1`.
Tensor solve_triangular(Tensor x1, Tensor x2, TriangularOptions options = {});
/// It is an error if `x` is singular.
Tensor inv(Tensor x);

/// Overflows or underflows only if the determinant itself does. A singular matrix gives 0.
Tensor det(Tensor x);

struct SlogdetResult {
  Tensor sign;       ///< 1, -1 or 0.
  Tensor logabsdet;  ///< The logarithm of the determinant's absolute value.
};

/// The determinant in a form that cannot overflow.
SlogdetResult slogdet(Tensor x);

struct TraceOptions {
  Index offset{};  ///< Which diagonal: positive ones lie above the main one.
  std::optional<DType> dtype{};
};

/// The sum of a diagonal, in the type that `sum` gives.
Tensor trace(Tensor x, TraceOptions options = {});

/// `n` copies of `x` multiplied, in the type of `x`. A negative `n` takes the inverse first.
Tensor matrix_power(Tensor x, Index n);

struct CrossOptions {
  Index axis{-1};
};

/// Cross products of vectors of length 3. The other axes broadcast.
Tensor cross(Tensor x1, Tensor x2, CrossOptions options = {});

struct VectorNormOptions {
  Axes axis{};
  bool keepdims{};
  double ord{2};  ///< 0 counts the elements that are not zero, and ±infinity give extremes.
};

/// The norm of all elements, or along some axes. No norm overflows or underflows on the way.
Tensor vector_norm(Tensor x, const VectorNormOptions& options = {});

/// A number, or one of the names "fro" and "nuc".
struct NormOrder {
  template <class T>
  requires std::is_arithmetic_v<T> NormOrder(T order) : number(static_cast<double>(order)) {}
  NormOrder(std::string order) : name(std::move(order)) {}
  NormOrder(const char* order) : name(order) {}

  std::optional<double> number;
  std::string name;
};

struct MatrixNormOptions {
  bool keepdims{};
  NormOrder ord{"fro"};  ///< Or "nuc", ±1, ±2 or ±infinity.
};

/// The norm of each matrix.
Tensor matrix_norm(Tensor x, const MatrixNormOptions& options = {});

struct NormOptions {
  std::optional<NormOrder> ord{};
  Axes axis{};
  bool keepdims{};
};

/// As NumPy's: a vector norm along one axis, a matrix norm along two, and with neither `ord` nor
/// `axis` the 2-norm of all elements.
Tensor norm(Tensor x, const NormOptions& options = {});

struct CutoffOptions {
  /// Singular values up to this share of the largest count as zero. By default max(m, n) · ε.
  std::optional<double> rtol{};
};

/// In int64. A NaN or an infinity in `x` is an error.
Tensor matrix_rank(Tensor x, CutoffOptions options = {});
/// The Moore-Penrose pseudo-inverse.
Tensor pinv(Tensor x, CutoffOptions options = {});

struct LowRankOptions {
  std::optional<std::uint64_t> seed{};  ///< By default the next of the session's counter.
  Index oversamples{10};                ///< Directions that are followed beyond the `k` wanted.
  Index iterations{4};                  ///< Each reads `x` twice more, and sharpens the result.
};

/// The `k` largest singular values and their vectors, by randomised subspace iteration. It is exact
/// within rounding if the rank is at most `k + oversamples`.
SvdResult svd_lowrank(Tensor x, Index k, LowRankOptions options = {});

}  // namespace tegula
