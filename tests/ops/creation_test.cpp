#include <Random123/threefry.h>

#include <algorithm>
#include <cmath>

#include "tests/support/host_model.hpp"
#include "tests/support/numbers.hpp"

namespace tegula::testing {
namespace {

using ::testing::AllOf;
using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::Lt;
using ::testing::Pointwise;

class Creation : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 3, .local_ranks = 2}};
};

TEST_F(Creation, ConstantsHoldTheirValueInEveryType) {
  for (auto code = 0; static_cast<DType>(code) != DType::object; ++code) {
    const CreationOptions type{static_cast<DType>(code)};
    EXPECT_EQ(ones({4, 5}, type).dtype(), type.dtype);
    EXPECT_EQ(numbers_in(ones({4, 5}, type)), std::vector(20, 1.0));
    EXPECT_EQ(numbers_in(zeros_like(ones({7}, type))), std::vector(7, 0.0));
    EXPECT_EQ(numbers_in(eye(2, {.dtype = type.dtype})), (std::vector{1.0, 0.0, 0.0, 1.0}));
  }
  EXPECT_EQ(full({}, -7).item<Index>(), -7);
  EXPECT_EQ(full({1}, UINT64_MAX).item<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(full({1}, -2.9, {DType::int8}).item<std::int8_t>(), -2);
  EXPECT_TRUE(empty({3, 0}).to_vector<double>().empty());
}

TEST_F(Creation, AValueThatTheTypeCannotHoldIsRefused) {
  EXPECT_EQ(error_of([] { full({2}, 256, {DType::uint8}); }), "full: 256 does not fit in uint8");
  EXPECT_THAT(error_of([] { full({2}, NAN, {DType::int64}); }), HasSubstr("nan does not fit"));
  EXPECT_THAT(error_of([] { array({1, -1}, {DType::uint64}); }), HasSubstr("-1 does not fit"));
  EXPECT_THAT(error_of([] { arange(200, {DType::int8}); }), HasSubstr("199 does not fit"));
  EXPECT_EQ(error_of([] { zeros({2, -1}); }), "zeros: shape (2, -1) has a negative length");
}

TEST_F(Creation, FillChangesOneHandleAndKeepsItsTypeAndCuts) {
  Tensor x = retile(arange(4), {1});
  const Tensor copy = x.clone();
  x.fill(9);
  EXPECT_THAT(x.to_vector<Index>(), ElementsAre(9, 9, 9, 9));
  EXPECT_THAT(x.tile_shape(), ElementsAre(1));
  EXPECT_THAT(copy.to_vector<Index>(), ElementsAre(0, 1, 2, 3));
}

TEST_F(Creation, BracesGiveShapeAndType) {
  EXPECT_THAT(array({1e9, 1e9 + 1}).to_vector<double>(), ElementsAre(1e9, 1e9 + 1));
  expect_model(array({{1, 2, 3}, {4, 5, 6}}), numbered({2, 3}));
  expect_model(array({{1}, {2}}), numbered({2, 1}));
  expect_model(array({{1, 2}}), numbered({1, 2}));
  expect_model(array(1), numbered({}));
  EXPECT_THAT(array({{}, {}}).shape(), ElementsAre(2, 0));
  EXPECT_EQ(array({1, 2.5}).dtype(), DType::float64);
  EXPECT_EQ(array({true, false}).dtype(), DType::boolean);
  EXPECT_THAT(error_of([] { array({{1, 2}, {3}}); }), HasSubstr("ragged"));
}

TEST_F(Creation, RangesStopShortOfTheirEnd) {
  expect_model(arange(1, 11), numbered({10}));
  EXPECT_THAT(arange(9, -4, -3).to_vector<Index>(), ElementsAre(9, 6, 3, 0, -3));
  EXPECT_THAT(arange(0.5, 1.5, 0.25).to_vector<double>(), ElementsAre(0.5, 0.75, 1, 1.25));
  EXPECT_THAT(arange(INT64_MAX - 2, INT64_MAX).to_vector<Index>(),
              ElementsAre(INT64_MAX - 2, INT64_MAX - 1));
  EXPECT_EQ(arange(3, 2).size(), 0);
  EXPECT_THAT(error_of([] { arange(0, 1, 0); }), HasSubstr("zero"));
  EXPECT_THAT(error_of([] { arange(INFINITY); }), HasSubstr("cannot be counted"));
}

TEST_F(Creation, LinspaceEndsExactlyAtItsStop) {
  EXPECT_EQ(linspace(0, 1, 50).to_vector<double>().back(), 1);  // 49 * (1.0 / 49) is below 1.
  EXPECT_THAT(linspace(2, 0, 4, {.endpoint = false}).to_vector<double>(),
              ElementsAre(2, 1.5, 1, 0.5));
  EXPECT_THAT(linspace(2, 5, 1).to_vector<double>(), ElementsAre(2));
}

TEST_F(Creation, MeshgridSwapsTheFirstTwoAxesByDefault) {
  const auto grids = meshgrid({arange(4), arange(5)});
  expect_model(grids[0], {{5, 4}, [](const Position& at) { return at[1]; }});
  expect_model(meshgrid({arange(4), arange(5)}, {"ij"})[0],
               {{4, 5}, [](const Position& at) { return at[0]; }});
}

TEST_F(Creation, UniformIsThreefryOfTheRowMajorPosition) {
  std::vector<double> expected;
  for (std::uint64_t i = 0; i < 70; ++i) {
    const auto block = threefry4x64_R(13, {{i / 4}}, {{42}});
    expected.push_back(std::ldexp(static_cast<double>(block.v[i % 4] >> 12U), -52));
  }
  EXPECT_EQ(uniform({2, 5, 7}, {.seed = 42}).to_vector<double>(), expected);
}

TEST_F(Creation, NormalIsTheSameUnderAnyCuts) {
  const auto whole = retile(normal({41, 31}, {.seed = 3}), {41, 31}).to_vector<double>();
  for (const Shape& cuts : {Shape{1, 1}, {3, 5}, {7, 31}, {41, 2}}) {
    EXPECT_EQ(retile(normal({41, 31}, {.seed = 3}), cuts).to_vector<double>(), whole);
  }
}

TEST_F(Creation, NormalFollowsTheBellCurve) {
  constexpr Index count = 200000;
  auto sample = retile(normal({count}, {.seed = 1}), {count}).to_vector<double>();
  ASSERT_THAT(sample, Each(AllOf(Ge(-7), Lt(7))));
  std::sort(sample.begin(), sample.end());
  std::vector<double> found;
  std::vector<double> expected;
  for (Index i = 0; i < count; i += 100) {
    found.push_back(std::erfc(-sample[i] / std::sqrt(2.0)) / 2);
    expected.push_back(static_cast<double>(i) / count);
  }
  // Kolmogorov's bound for one sample in a thousand.
  EXPECT_THAT(found, Pointwise(DoubleNear(1.95 / std::sqrt(count)), expected));
}

TEST_F(Creation, UniformNeverReachesHighEvenWhereRoundingWould) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    for (const double high : {-1.0, 0.0, 1.0}) {
      const Tensor x = uniform({20000}, {.seed = 1, .low = high - 1, .high = high, .dtype = dtype});
      EXPECT_THAT(numbers_in(retile(x, {20000})), Each(AllOf(Ge(high - 1), Lt(high))));
    }
  }
  EXPECT_THAT(uniform({50}, {.low = 1, .high = std::nextafter(1.0, 2)}).to_vector<double>(),
              Each(1));
  EXPECT_THAT(error_of([] { uniform({2}, {.low = 1}); }), HasSubstr("must be below"));
  EXPECT_THAT(error_of([] { uniform({2}, {.dtype = DType::int8}); }), HasSubstr("floating"));
}

TEST_F(Creation, UnseededCallsDifferFromEachOtherAndFromSmallSeeds) {
  std::vector<double> draws;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    draws.push_back(uniform({}).item<double>());
    draws.push_back(uniform({}, {.seed = seed}).item<double>());
  }
  std::sort(draws.begin(), draws.end());
  EXPECT_EQ(std::adjacent_find(draws.begin(), draws.end()), draws.end());
}

TEST(Bands, KeepTheirSideOfAnyDiagonal) {
  sweep(15, [](Sweep& random) {
    const Model x = numbered(random.shape(2));
    const Index k = random.between(-7, 7);
    const auto above = [k](const Position& at) { return at.back() - at[at.size() - 2] - k; };
    expect_model(tril(random.tensor(x), {k}),
                 {x.shape, [&](const Position& at) { return above(at) <= 0 ? x(at) : 0; }});
    expect_model(triu(random.tensor(x), {k}),
                 {x.shape, [&](const Position& at) { return above(at) >= 0 ? x(at) : 0; }});
    expect_model(eye(x.shape[0], {x.shape[1], k, DType::int64}),
                 {{x.shape[0], x.shape[1]}, [&](const Position& at) { return above(at) == 0; }});
    const Index side = x.shape[0] + std::abs(k);
    expect_model(diag(random.tensor(numbered({x.shape[0]})), {k}),
                 {{side, side}, [&](const Position& at) {
                    return above(at) == 0 ? std::min(at[0], at[1]) + 1 : 0;
                  }});
  });
}

}  // namespace
}  // namespace tegula::testing
