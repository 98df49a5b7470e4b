#include <cmath>

#include <tegula/control.hpp>
#include <tegula/device.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "graph/graph.hpp"

namespace tegula {
namespace {

constexpr Index side = 24;

double element(Index row, Index column) {
  return static_cast<double>((3 * row + 5 * column) % 7 - 3) / 8;
}

/// Of the sum of `exp(a @ a)` along one row.
double expected_sum(Index row) {
  double sum = 0;
  for (Index column = 0; column < side; ++column) {
    double product = 0;
    for (Index k = 0; k < side; ++k) product += element(row, k) * element(k, column);
    sum += std::exp(product);
  }
  return sum;
}

/// Those sums, as each rank finds them: tile `r` of every value lies at rank `r`.
std::vector<double> sums_on_every_rank(DType dtype, Rank ranks) {
  std::vector<double> elements;
  for (Index i = 0; i < side * side; ++i) elements.push_back(element(i / side, i % side));
  const Tensor a = retile(astype(from_vector(elements, {side, side}), dtype), {side, side});
  const Tensor copies = reshape(broadcast_to(a, {ranks, side, side}), {ranks * side, side});
  const Tensor product = matmul(distribute(retile(copies, {side, side}), {.rows = ranks}), a);
  return astype(sum(exp(product), {.axis = 1}), DType::float64).to_vector<double>();
}

}  // namespace

std::string current_device() { return std::string(name_of(Graph::current().settings().device)); }

void check_devices() {
  for (const auto& [dtype, tolerance] :
       {std::pair{DType::float64, 1e-12}, {DType::float32, 1e-5}}) {
    const std::vector<double> sums = sums_on_every_rank(dtype, session_ranks());
    for (Index i = 0; i < std::ssize(sums); ++i) {
      const double found = sums[static_cast<std::size_t>(i)];
      const double expected = expected_sum(i % side);
      if (std::abs(found - expected) <= tolerance * expected) continue;
      fail("the {} device of rank {} computes wrongly in {}: a check gave {} in place of {}",
           current_device(), i / side, name_of(dtype), found, expected);
    }
  }
}

}  // namespace tegula
