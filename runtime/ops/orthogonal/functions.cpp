#include <cmath>
#include <limits>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/orthogonal.hpp>
#include <tegula/products.hpp>

#include "base/fail.hpp"
#include "graph/call.hpp"
#include "kernels/orthogonal.hpp"
#include "ops/layout.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/stacks.hpp"
#include "ops/orthogonal/tiled.hpp"
#include "ops/slice.hpp"

namespace tegula {
namespace {

// An op's name starts its errors.
const Op qr_batch{"qr (batch)", OpKind::compute, tile_batch};
const Op eigh_batch{"eigh (batch)", OpKind::compute, tile_batch};
const Op svd_batch{"svd (batch)", OpKind::compute, tile_batch};
const Op lstsq_batch{"lstsq (batch)", OpKind::compute, tile_batch};

SmallMatrix matrix_of(const Tensor& x) { return {x.dtype(), x.shape(-2), x.shape(-1)}; }

/// Whether one task should take each matrix, and make `elements` from it.
bool suits_batch(const Tensor& x, Index elements) {
  return has_small_matrices(x) && elements <= usual_tile_elements;
}

/// Runs a kernel that calls LAPACK on each matrix. It makes results of the given shapes.
template <class Arguments>
std::vector<Tensor> by_lapack(const Op& op, const Arguments& arguments,
                              std::vector<Tensor> operands, const std::vector<Shape>& shapes) {
  const SmallMatrix& matrix = arguments.matrix;
  Index elements = 0;
  for (const Tensor& x : operands) elements += x.shape(-2) * x.shape(-1);
  std::vector<MatrixResult> results;
  for (const Shape& shape : shapes) {
    results.push_back({matrix.dtype, shape});
    elements += element_count(shape);
  }
  const Index side = std::min(matrix.rows, matrix.columns);
  const Index scratch = 8 * (2 * elements + 4 * side * side);
  return run_as_batch(op, {arguments, static_cast<double>(20 * side * elements), scratch},
                      std::move(operands), results);
}

/// For a matrix without elements, whose factors are identities, and which has no values.
std::vector<Tensor> identities(const Tensor& x, const std::vector<Shape>& shapes) {
  std::vector<Tensor> results;
  for (const Shape& one : shapes) {
    Shape shape(x.shape().begin(), x.shape().end() - 2);
    shape.insert(shape.end(), one.begin(), one.end());
    results.push_back(element_count(shape) == 0
                          ? zeros(shape, {x.dtype()})
                          : broadcast_to(eye(one[0], {.dtype = x.dtype()}), shape));
  }
  return results;
}

/// Gives results of `shapes` for each matrix of `x`, in the way that suits its size.
template <class Arguments>
std::vector<Tensor> factorise(const Op& batch, const Arguments& arguments, Tensor x,
                              const std::vector<Shape>& shapes,
                              const std::function<std::vector<Tensor>(Tensor)>& in_tiles) {
  if (x.size() == 0) return identities(x, shapes);
  Index largest = 0;
  for (const Shape& shape : shapes) largest = std::max(largest, element_count(shape));
  if (suits_batch(x, largest)) return by_lapack(batch, arguments, tensors(std::move(x)), shapes);
  return run_one_by_one(batch.name, tensors(std::move(x)),
                        [&](std::vector<Tensor> one) { return in_tiles(std::move(one[0])); });
}

std::vector<Tensor> eigen(std::string_view op, Tensor x, const EighOptions& options, bool vectors) {
  require_square(op, x);
  x = as_real_matrices(op, std::move(x));
  if (options.uplo == "U" || options.uplo == "u") {
    x = matrix_transpose(std::move(x));
  } else if (options.uplo != "L" && options.uplo != "l") {
    refuse("{}: UPLO must be 'L' or 'U', not '{}'", op, options.uplo);
  }
  const SmallEigh small{matrix_of(x)};
  std::vector<Shape> shapes{{x.shape(-1)}};
  if (vectors) shapes.push_back({x.shape(-1), x.shape(-1)});
  return factorise(eigh_batch, small, std::move(x), shapes,
                   [vectors](Tensor a) { return tiled_eigh(std::move(a), vectors); });
}

/// The values, and then U and V if `u_columns` is not 0. A tall matrix gives way to its R factor.
std::vector<Tensor> svd_of_tall(Tensor a, Index u_columns) {
  const Index side = a.shape(1);
  if (a.shape(0) == side) return tiled_svd(std::move(a), u_columns > 0);
  std::vector<Tensor> factors = tiled_qr(std::move(a), side, u_columns);
  std::vector<Tensor> results = tiled_svd(std::move(factors[0]), u_columns > 0);
  if (u_columns == 0) return results;
  Tensor& u = results[1];
  u = matmul(slice_along(factors[1], -1, {0, side}), std::move(u));
  if (u_columns > side) {
    u = concat(tensors(std::move(u), slice_along(std::move(factors[1]), -1, {side, u_columns})),
               {1});
  }
  return results;
}

/// The values, and then U and Vᵀ if they are wanted.
std::vector<Tensor> singular(std::string_view op, Tensor x, bool vectors, bool full) {
  x = as_real_matrices(op, std::move(x));
  const SmallSvd small{matrix_of(x), full};
  const Index m = x.shape(-2);
  const Index n = x.shape(-1);
  const Index k = std::min(m, n);
  std::vector<Shape> shapes{{k}};
  if (vectors) shapes.insert(shapes.end(), {{m, full ? m : k}, {full ? n : k, n}});
  const Index longer = full ? std::max(m, n) : k;
  return factorise(svd_batch, small, std::move(x), shapes, [&](Tensor a) {
    if (m < n) a = matrix_transpose(std::move(a));
    std::vector<Tensor> results = svd_of_tall(std::move(a), vectors ? longer : 0);
    if (!vectors) return results;
    if (m < n) std::swap(results[1], results[2]);
    results[2] = matrix_transpose(std::move(results[2]));
    return results;
  });
}

/// NumPy's, which works in float64. In float32 the same rule would cut off true values of a tall
/// matrix, whose rounding errors do not grow with its length.
double default_cutoff(const SmallMatrix& a) {
  const auto [shorter, longer] = std::minmax(a.rows, a.columns);
  if (a.dtype == DType::float64) {
    return std::numeric_limits<double>::epsilon() * static_cast<double>(longer);
  }
  const Index length = std::min(longer, std::max<Index>(shorter, 64));
  return std::numeric_limits<float>::epsilon() * static_cast<double>(length);
}

Tensor least_squares_in_tiles(Tensor a, Tensor b, double cutoff) {
  const Index m = a.shape(0);
  const Index n = a.shape(1);
  if (m == n) return tiled_least_norm(std::move(a), std::move(b), cutoff);
  if (m < n) {
    std::vector<Tensor> factors = tiled_qr(matrix_transpose(std::move(a)), m, m);
    Tensor x = tiled_least_norm(matrix_transpose(std::move(factors[0])), std::move(b), cutoff);
    return matmul(std::move(factors[1]), std::move(x));
  }
  // The R factor of [A b] has Qᵀ·b beside A's. To factor a few sides too saves keeping reflectors.
  const Index both = n + b.shape(1);
  const Index factored = b.shape(1) <= 8 + n / 8 ? both : n;
  Tensor r = tiled_qr(std::move(a), factored, 0, std::move(b))[0];
  r = slice(std::move(r), {{0, n}});
  Tensor square = slice_along(r, -1, {0, n});
  return tiled_least_norm(std::move(square), slice_along(std::move(r), -1, {n, both}), cutoff);
}

Tensor least_squares(Tensor a, Tensor b, const Shape& stack, double cutoff) {
  const SmallLstsq small{matrix_of(a), b.shape(-1), cutoff};
  const Shape solution{a.shape(-1), b.shape(-1)};
  if (a.size() == 0 || b.size() == 0) {
    Shape shape = stack;
    shape.insert(shape.end(), solution.begin(), solution.end());
    return zeros(shape, {a.dtype()});
  }
  const bool is_small = suits_batch(a, std::max(a.shape(-2), a.shape(-1)) * b.shape(-1));
  std::vector<Tensor> operands = tensors(std::move(a), std::move(b));
  if (is_small) return by_lapack(lstsq_batch, small, std::move(operands), {solution})[0];
  return run_one_by_one("lstsq", std::move(operands), [cutoff](std::vector<Tensor> one) {
    return tensors(least_squares_in_tiles(std::move(one[0]), std::move(one[1]), cutoff));
  })[0];
}

}  // namespace

QrResult qr(Tensor x, const QrOptions& options) {
  const std::string& mode = options.mode;
  const Call call("qr", x, mode);
  if (mode != "reduced" && mode != "complete" && mode != "r") {
    refuse("qr: mode must be 'reduced', 'complete' or 'r', not '{}'", mode);
  }
  x = as_real_matrices("qr", std::move(x));
  const Index m = x.shape(-2);
  const Index n = x.shape(-1);
  const Index k = std::min(m, n);
  const Index inner = mode == "complete" ? m : k;
  const SmallQr small{matrix_of(x), mode == "r" ? 0 : inner};
  std::vector<Shape> shapes{{k, n}};
  if (mode != "r") shapes.push_back({m, inner});
  std::vector<Tensor> factors = factorise(qr_batch, small, std::move(x), shapes, [&](Tensor a) {
    return tiled_qr(std::move(a), n, small.q_columns);
  });
  Tensor r = std::move(factors[0]);
  if (mode == "r") return {{}, call.returns(std::move(r))};
  if (inner > k) {
    Shape rest = r.shape();
    rest.end()[-2] = inner - k;
    r = concat(tensors(std::move(r), zeros(rest, {small.matrix.dtype})), {-2});
  }
  call.returns_each(factors[1], r);
  return {std::move(factors[1]), std::move(r)};
}

Tensor lstsq(Tensor a, Tensor b, LstsqOptions options) {
  const Call call("lstsq", a, b, options.rcond);
  require_matrices("lstsq", a);
  require_elements("lstsq", b, 1);
  const bool is_vector = b.ndim() == 1;
  if (const Index rows = b.shape(is_vector ? -1 : -2); rows != a.shape(-2)) {
    refuse("lstsq: shapes {} and {} do not fit: {} != {}", to_string(a.shape()),
           to_string(b.shape()), a.shape(-2), rows);
  }
  if (options.rcond && (std::isnan(*options.rcond) || *options.rcond < 0 || *options.rcond >= 1)) {
    refuse("lstsq: rcond must be at least 0 and less than 1, not {}", *options.rcond);
  }
  const DType dtype = promote(linalg_type(a.dtype()), linalg_type(b.dtype()));
  a = astype(std::move(a), dtype);
  b = astype(std::move(b), dtype);
  if (is_vector) b = expand_dims(std::move(b), {1});
  const Shape stack = broadcast_shapes("lstsq", {a.shape().begin(), a.shape().end() - 2},
                                       {b.shape().begin(), b.shape().end() - 2});
  // LAPACK takes 0 to ask for its own default.
  const double cutoff = std::max(options.rcond.value_or(default_cutoff(matrix_of(a))),
                                 std::numeric_limits<double>::min());
  Tensor x = least_squares(std::move(a), std::move(b), stack, cutoff);
  if (is_vector) x = squeeze(std::move(x), {.axis = -1});
  return call.returns(std::move(x));
}

EighResult eigh(Tensor x, const EighOptions& options) {
  const Call call("eigh", x, options.uplo);
  std::vector<Tensor> results = call.returns(eigen("eigh", std::move(x), options, true));
  return {std::move(results[0]), std::move(results[1])};
}

Tensor eigvalsh(Tensor x, const EighOptions& options) {
  const Call call("eigvalsh", x, options.uplo);
  return call.returns(eigen("eigvalsh", std::move(x), options, false)[0]);
}

SvdResult svd(Tensor x, SvdOptions options) {
  const Call call("svd", x, options.full_matrices);
  std::vector<Tensor> results = singular("svd", std::move(x), true, options.full_matrices);
  call.returns_each(results[1], results[0], results[2]);
  return {std::move(results[1]), std::move(results[0]), std::move(results[2])};
}

Tensor svdvals(Tensor x) {
  const Call call("svdvals", x);
  return call.returns(singular("svdvals", std::move(x), false, false)[0]);
}

}  // namespace tegula
