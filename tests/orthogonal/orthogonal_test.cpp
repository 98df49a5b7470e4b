#include <cmath>
#include <numbers>

#include <tegula/gradients.hpp>
#include <tegula/orthogonal.hpp>

#include "graph/build.hpp"
#include "ops/compiled_function.hpp"
#include "tests/support/numbers.hpp"

// The residuals are tested against NumPy, in tests/launcher/orthogonal_test.py.

namespace tegula {
namespace {

using testing::expect_numbers;
using testing::row;

class Orthogonal : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 4, .local_ranks = 3}};
};

TEST_F(Orthogonal, TheSecondDifferenceHasItsKnownEigenvalues) {
  constexpr Index n = 37;
  std::vector<double> expected;
  for (Index i = 1; i <= n; ++i) {
    expected.push_back(2 - 2 * std::cos(std::numbers::pi * static_cast<double>(i) / (n + 1)));
  }
  const Tensor upper = 2 * eye(n) - eye(n, {.k = 1});
  expect_numbers(eigvalsh(upper, {.uplo = "U"}), expected, 1e-12);
  expect_numbers(flip(svdvals(upper - eye(n, {.k = -1}))), expected, 1e-12);
}

TEST_F(Orthogonal, ModeRHoldsNoQ) {
  const auto [q, r] = qr(array({{3}, {0}, {0}, {0}, {4}}), {.mode = "r"});
  EXPECT_FALSE(q.has_value());
  EXPECT_EQ(r.dtype(), DType::float64);
  expect_numbers(abs(r), {5}, 1e-15);
}

TEST_F(Orthogonal, RepeatedValuesLeaveGradientsFinite) {
  const Tensor x = track(diag(row({2, 2, 2, 5, 5})));
  const auto [values, vectors] = eigh(x);
  expect_numbers(grad(sum(values * square(vectors)), x), testing::numbers_in(eye(5)), 1e-14);
  const auto [u, s, vh] = svd(x);
  expect_numbers(grad(sum(u * s * vh.T()), x), testing::numbers_in(eye(5)), 1e-14);
}

TEST_F(Orthogonal, ACompiledFunctionGivesTheSameBitsAtAnyRankOfItsInput) {
  const auto body = [](const std::vector<Tensor>& in) {
    const auto [q, r] = qr(in[0]);
    const auto [u, s, vh] = svd(in[0], {.full_matrices = false});
    return std::vector{q, r, u, s, vh, eigh(r).eigenvectors, lstsq(in[0], arange(40))};
  };
  const Tensor full_rank = normal({40, 9}, {.seed = 1});
  const CompiledFunction compiled({{DType::float64, grid_of(full_rank)}}, body);
  for (const Tensor& a : {full_rank, ones({40, 9}), zeros({40, 9})}) {
    const std::vector<Tensor> expected = body({a});
    const std::vector<Tensor> got = compiled.run({a}).outputs;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(got[i].to_bytes(), expected[i].to_bytes()) << "result " << i;
      EXPECT_TRUE(all(isfinite(got[i])).item<bool>());
    }
  }
}

}  // namespace
}  // namespace tegula
