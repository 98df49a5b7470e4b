#include <numeric>

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "ops/gradient.hpp"
#include "ops/sharding.hpp"

// The other products are differentiated through `matmul` and the elementwise functions.

namespace tegula {
namespace {

/// Sums products over all axes of both but `kept`, which counts from the end. A stack thus becomes
/// one long contraction, rather than a matrix for each of its members.
Tensor contract_all_but(Index kept, Tensor a, Tensor b) {
  std::vector<Index> axes(a.shape().size());
  std::iota(axes.begin(), axes.end(), -a.ndim());
  std::erase(axes, kept);
  return tensordot(std::move(a), std::move(b), axes, axes);
}

/// A stack's matrices, one below the other.
Tensor as_rows(Tensor x) {
  const Shape shape{element_count({x.shape().begin(), x.shape().end() - 1}), x.shape(-1)};
  return reshape(std::move(x), shape);
}

/// `x @ y`. For an argument that is a transpose it is the transpose of `y.T @ x.T`, so that the
/// two cancel and no task has to move elements.
Tensor product_for(const Backward& step, std::size_t parameter, Tensor x, Tensor y) {
  if (step.shape(parameter).size() > 2 || !step.comes_from(parameter, "permute_dims")) {
    return matmul(std::move(x), std::move(y));
  }
  Tensor right = std::move(x).T();
  return matmul(std::move(y).T(), std::move(right)).T();
}

Tensor left_gradient(const Backward& step) {
  Tensor g = step.gradient();
  Tensor b = step.tensor(1);
  const std::size_t ndim = step.shape(0).size();
  if (b.ndim() == 1) return (ndim == 1 ? g : expand_dims(g, {-1})) * std::move(b);
  if (ndim == 1) {
    return squeeze(matmul(std::move(b), expand_dims(std::move(g), {-1})), {.axis = -1});
  }
  if (ndim == 2 && b.ndim() > 2) return contract_all_but(-2, std::move(g), std::move(b));
  return product_for(step, 0, std::move(g), matrix_transpose(std::move(b)));
}

Tensor right_gradient(const Backward& step) {
  Tensor g = step.gradient();
  Tensor a = step.tensor(0);
  const std::size_t ndim = step.shape(1).size();
  if (a.ndim() == 1)
    return ndim == 1 ? g * std::move(a) : expand_dims(a, {-1}) * expand_dims(g, {-2});
  if (ndim == 1) {
    const Index axes = g.ndim();
    return tensordot(std::move(g), std::move(a), axes);
  }
  if (ndim == 2 && a.ndim() > 2) {
    if (!Sharding::is_on()) return contract_all_but(-1, std::move(a), std::move(g));
    a = as_rows(std::move(a));
    g = as_rows(std::move(g));
  }
  return product_for(step, 1, matrix_transpose(std::move(a)), std::move(g));
}

void matmul_gradient(Backward& step) {
  if (step.wants(0)) step.give(0, left_gradient(step));
  if (step.wants(1)) step.give(1, right_gradient(step));
}

const Gradient matmul_rule{"matmul", {{1}, {0}}, matmul_gradient};

}  // namespace
}  // namespace tegula
