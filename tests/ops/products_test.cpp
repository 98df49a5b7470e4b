#include <cmath>

#include <tegula/tegula.hpp>

#include "graph/window_cut.hpp"
#include "tests/support/numbers.hpp"

namespace tegula {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using ::testing::IsNan;
using testing::numbers_in;

/// Small whole numbers, whose products are exact in every order and type.
Tensor digits(const Shape& shape, std::uint64_t seed, DType dtype = DType::float64) {
  return keep(astype(floor(uniform(shape, {.seed = seed, .low = -3, .high = 4})), dtype));
}

std::vector<double> plain_product(const Tensor& a, const Tensor& b) {
  const std::vector<double> left = numbers_in(a);
  const std::vector<double> right = numbers_in(b);
  const auto rows = static_cast<std::size_t>(a.shape(0));
  const auto inner = static_cast<std::size_t>(a.shape(1));
  const auto columns = static_cast<std::size_t>(b.shape(1));
  std::vector<double> product(rows * columns);
  for (std::size_t i = 0; i < product.size(); ++i) {
    for (std::size_t k = 0; k < inner; ++k) {
      product[i] += left[i / columns * inner + k] * right[k * columns + i % columns];
    }
  }
  return product;
}

TEST(Matmul, MatchesPlainLoopsOnRaggedEmptyAndTransposedOperands) {
  const std::vector<Shape> sizes{{1, 1, 1}, {5, 7, 3}, {1, 9, 6},   {6, 9, 1},  {7, 1, 5},
                                 {3, 0, 2}, {0, 4, 3}, {2, 170, 3}, {5, 91, 5}, {19, 23, 17}};
  for (const Index tile : {1, 4, 64}) {
    const Session session({.threads = 1, .tile = tile, .local_ranks = 2});
    for (const DType dtype : {DType::float64, DType::float32, DType::int32}) {
      for (const Shape& size : sizes) {
        const Tensor a = digits({size[0], size[1]}, 1, dtype);
        const Tensor b = digits({size[1], size[2]}, 2, dtype);
        const auto expected = plain_product(a, b);
        SCOPED_TRACE(to_string(size));
        EXPECT_EQ(matmul(a, b).dtype(), dtype);
        EXPECT_EQ(numbers_in(matmul(a, b)), expected);
        EXPECT_EQ(numbers_in(matmul(keep(a.T()).T(), b)), expected);
        EXPECT_EQ(numbers_in(matmul(a, keep(b.T()).T())), expected);
        EXPECT_EQ(numbers_in(matmul(a, a.T())), plain_product(a, a.T()));
        EXPECT_EQ(numbers_in(matmul(b.T(), b)), plain_product(b.T(), b));
      }
    }
  }
}

TEST(Matmul, BroadcastsStacksAndTakesVectors) {
  const Session session({.tile = 2, .local_ranks = 2});
  const Tensor a = retile(digits({2, 1, 3, 4}, 1), {1, 1, 2, 2});
  const Tensor b = retile(digits({3, 4, 5}, 2), {2, 3, 2});
  const Tensor product = matmul(a, b);
  ASSERT_EQ(product.shape(), (Shape{2, 3, 3, 5}));
  for (std::size_t i = 0; i < 6; ++i) {
    EXPECT_EQ(numbers_in(unstack(unstack(product)[i / 3])[i % 3]),
              plain_product(reshape(unstack(a)[i / 3], {3, 4}), unstack(b)[i % 3]));
  }
  const Tensor v = array({1, 2, 3});
  const Tensor m = array({{1, 0}, {0, 1}, {1, 1}});
  EXPECT_EQ(matmul(v, v).shape(), Shape{});
  EXPECT_THAT(numbers_in(matmul(v, v)), ElementsAre(14));
  EXPECT_THAT(numbers_in(matmul(v, m)), ElementsAre(4, 5));
  EXPECT_THAT(numbers_in(matmul(m.T(), v)), ElementsAre(4, 5));
  EXPECT_THAT(numbers_in(tensordot(m, m)), ElementsAre(4));
  EXPECT_THAT(numbers_in(tensordot(m, v, {0}, {0})), ElementsAre(4, 5));
  EXPECT_THAT(numbers_in(vecdot(m, array({2, 3}))), ElementsAre(2, 3, 5));
  EXPECT_THAT(numbers_in(outer(v, array({1, -1}))), ElementsAre(1, -1, 2, -2, 3, -3));
}

/// A constant matrix that the product reads as it is stored, or transposed.
Tensor constant(Index rows, Index columns, double value, DType dtype, bool transposed) {
  if (transposed) return keep(full({columns, rows}, value, {dtype})).T();
  return full({rows, columns}, value, {dtype});
}

TEST(Matmul, CarriesANaNThatMeetsAZero) {
  const Session session({.threads = 1});
  for (const DType dtype : {DType::float64, DType::float32}) {
    for (const Index m : {1, 2, 7, 13, 16, 33}) {
      for (const Index n : {1, 2, 3, 9, 12, 17}) {
        for (int variant = 0; variant < 16; ++variant) {
          const Index k = (variant & 8) != 0 ? 1 : 5;
          const bool nan_on_left = (variant & 4) != 0;
          const Tensor a = constant(m, k, nan_on_left ? NAN : 0, dtype, (variant & 2) != 0);
          const Tensor b = constant(k, n, nan_on_left ? 0 : NAN, dtype, (variant & 1) != 0);
          EXPECT_THAT(numbers_in(matmul(a, b)), Each(IsNan()))
              << m << " by " << n << ", " << variant;
        }
      }
    }
  }
}

TEST(Matmul, MatchesPlainLoopsOnTheGramMatrixOfRaggedRows) {
  const Session session({.threads = 1});
  for (const DType dtype : {DType::float32, DType::float64}) {
    for (const Shape& shape : {Shape{128, 96}, Shape{257, 101}}) {
      const Tensor x = digits(shape, 1, dtype);
      EXPECT_EQ(numbers_in(matmul(x.T(), x)), plain_product(x.T(), x));
    }
  }
}

TEST(Matmul, NamesBothShapesWhenTheyDoNotFit) {
  const Session session;
  EXPECT_EQ(error_of([] {
              matmul(ones({3, 41}), ones({57, 2}));
            }),
            "matmul: shapes (3, 41) and (57, 2) do not fit: 41 != 57");
  EXPECT_THAT(error_of([] { matmul(ones({2, 3, 3}), ones({4, 3, 3})); }), HasSubstr("2 != 4"));
  EXPECT_THAT(error_of([] { matmul(ones({}), ones({2})); }),
              AllOf(HasSubstr("()"), HasSubstr("*")));
}

Index tasks_for(const std::string& disabled, const std::function<Tensor()>& make,
                std::vector<double>& result) {
  Session session({.tile = 8, .disable_passes = disabled});
  result = numbers_in(make());
  return session.finish().tasks;
}

TEST(Matmul, ComputesOneTriangleOfASymmetricProduct) {
  std::vector<double> half;
  std::vector<double> whole;
  const auto gram = [](bool same) {
    const Tensor x = digits({32, 64}, 1);
    return matmul(x.T(), same ? x : keep(x));
  };
  // 28 tiles below the diagonal are each one transposition in place of four products.
  EXPECT_EQ(tasks_for(
                "all", [&] { return gram(true); }, half) +
                Index{28} * 3,
            tasks_for(
                "all", [&] { return gram(false); }, whole));
  EXPECT_EQ(half, whole);
}

TEST(ChainOrder, SeesTheSameWindowsOnAnyRankCount) {
  const testing::TemporaryFolder folder;
  const auto saved = [&](Index ranks, Index filler) {
    const Session session({.threads = 1, .local_ranks = ranks});
    Tensor product = matmul(uniform({16, 16}, {.seed = 1}), uniform({16, 16}, {.seed = 2}));
    for (Index i = 0; i < filler; ++i) zeros({1});
    // Only several ranks have to ask each other who sees the folder.
    save(folder / "r.npy", matmul(std::move(product), uniform({16, 1}, {.seed = 3})));
    return load(folder / "r.npy").to_bytes();
  };
  for (Index filler = window_weight - 10; filler < window_weight; ++filler) {
    EXPECT_EQ(saved(1, filler), saved(2, filler));
  }
}

TEST(ChainOrder, SavesWorkWithinRoundingWhicheverHandlesLive) {
  Tensor held;
  const auto chain = [&held](bool hold) {
    Tensor inner = matmul(uniform({64, 64}, {.seed = 1}), uniform({64, 64}, {.seed = 2}).T());
    if (hold) held = inner;
    return matmul(std::move(inner), uniform({64, 1}, {.seed = 3}));
  };
  std::vector<double> written;
  std::vector<double> reordered;
  std::vector<double> beside_handle;
  EXPECT_GT(tasks_for(
                "chain-order", [&] { return chain(false); }, written),
            2 * tasks_for(
                    "cse", [&] { return chain(false); }, reordered));
  tasks_for(
      "cse", [&] { return chain(true); }, beside_handle);
  EXPECT_THAT(reordered, ::testing::Pointwise(::testing::DoubleNear(1e-10), written));
  EXPECT_EQ(reordered, beside_handle);
}

}  // namespace
}  // namespace tegula
