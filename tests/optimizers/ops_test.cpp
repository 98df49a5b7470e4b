#include <cmath>
#include <random>

#include <tegula/activations.hpp>
#include <tegula/executable.hpp>
#include <tegula/gradients.hpp>
#include <tegula/losses.hpp>

#include "tests/optimizers/fixture.hpp"

namespace tegula {
namespace {

using testing::error_of;
using testing::expect_like_pytorch;
using testing::expect_numbers;
using testing::from_pytorch;
using ::testing::HasSubstr;
using testing::not_a_number;
using testing::numbers_in;
using testing::row;
using Numbers = std::vector<double>;

class TrainingOps : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 2, .local_ranks = 2}};
};

TEST_F(TrainingOps, LossesAndTheirGradientsArePyTorchsAlsoAtTheExtremes) {
  const auto check = [](const std::string& name, const std::string& given, auto loss) {
    const Tensor x = track(from_pytorch(given));
    const auto [value, gradient] = value_and_grad(loss(x, from_pytorch("targets")), x);
    expect_like_pytorch(value, "loss." + name);
    // PyTorch holds its least variance, 1e-12, in float32.
    expect_like_pytorch(gradient, "gradient." + name, 1e-8);
  };
  check("binary_cross_entropy", "probabilities", binary_cross_entropy);
  check("with_logits", "logits", binary_cross_entropy_with_logits);
  check("mse", "logits", mse_loss);
  check("power", "probabilities",
        [](Tensor x, Tensor t) { return power_loss(std::move(x), std::move(t), 2.6); });
}

TEST_F(TrainingOps, LossesKeepTheirTypeAndRefuseTargetsThatWouldBroadcast) {
  EXPECT_EQ(mse_loss(row({1, 2}, DType::float32), arange(2)).dtype(), DType::float32);
  expect_numbers(mse_loss(row({300, 0}, DType::float16), row({0, 0}, DType::float16)), {44992});
  expect_numbers(binary_cross_entropy(row({1.5}), row({1})), {not_a_number});
  const Tensor x = track(row({1, 5}));
  expect_numbers(grad(power_loss(x, row({1, 1}), 0.5), x), {0, 0.125}, 1e-14);
  EXPECT_THAT(error_of([] {
                mse_loss(ones({3, 1}), ones({3}));
              }),
              HasSubstr("mse_loss: shape (3, 1) and the targets' shape (3,)"));
  EXPECT_THAT(error_of([&] { power_loss(x, x, 0); }), HasSubstr("must be positive"));
}

TEST_F(TrainingOps, BulletsActivationsHaveNoSlopeOnTheirBounds) {
  const Tensor x = track(row({-1, 0, 0.25, 1, 3}));
  expect_numbers(crelu(x), {0, 0, 0.25, 1, 1});
  expect_numbers(screlu(x), {0, 0, 0.0625, 1, 1});
  expect_numbers(sqrrelu(x), {0, 0, 0.0625, 1, 9});
  expect_numbers(grad(sum(crelu(x)), x), {0, 0, 1, 0, 0});
  expect_numbers(grad(sum(screlu(x)), x), {0, 0, 0.5, 0, 0});
  expect_numbers(grad(sum(sqrrelu(x)), x), {0, 0, 0.5, 2, 6});
  expect_numbers(screlu(row({not_a_number})), {not_a_number});
}

TEST_F(TrainingOps, PairsAndBucketsLieAlongTheLastAxis) {
  const Tensor x = track(reshape(arange(12.0), {2, 6}));
  expect_numbers(pairwise_multiply(x), {0, 4, 10, 54, 70, 88});
  const Tensor picked = select_bucket(x, array({2, 0}), 3);
  expect_numbers(picked, {4, 5, 6, 7});
  expect_numbers(grad(sum(picked), x), {0, 0, 0, 0, 1, 1, 1, 1, 0, 0, 0, 0});
  EXPECT_EQ(select_bucket(ones({0, 6}), arange(0), 3).shape(), (Shape{0, 2}));
  EXPECT_THAT(error_of([] { pairwise_multiply(ones({2, 3})); }), HasSubstr("(2, 3)"));
  EXPECT_THAT(error_of([&] { select_bucket(x, arange(2), 4); }), HasSubstr("into 4 buckets"));
  EXPECT_THAT(error_of([&] { select_bucket(x, arange(3), 3); }), HasSubstr("of shape (2,)"));
  for (const int bucket : {-1, 3}) {
    EXPECT_THAT(error_of([&] {
                  numbers_in(select_bucket(x, array({0, bucket}), 3));
                }),
                HasSubstr("bucket " + std::to_string(bucket) + " is out of range for 3 buckets"));
  }
}

Numbers dropped(const Options& options, const Shape& shape) {
  const Session session(options);
  const Tensor x = ones(shape);
  const Tensor y = dropout(x, 0.5, array({7, 8, 9}));
  EXPECT_EQ(y.tile_shape(), x.tile_shape());
  return numbers_in(y);
}

TEST(Dropout, DependsOnThePositionAloneAtAnyTiling) {
  const Numbers whole = dropped({.threads = 1}, {3, 7, 19});
  EXPECT_THAT(whole, ::testing::IsSupersetOf({0.0, 2.0}));
  EXPECT_EQ(dropped({.threads = 1, .tile = 1}, {3, 7, 19}), whole);
  EXPECT_EQ(dropped({.threads = 1, .tile = 5, .local_ranks = 3}, {21, 19}), whole);
}

TEST(Dropout, DrawsAnewAndIndependentlyForEachKeyOfACompiledFunction) {
  const Session session({.threads = 1, .local_ranks = 2});
  const Executable drop = compile({{"key", {}, DType::int64}}, [](std::vector<Tensor> feeds) {
    const Tensor x = track(ones({400, 500}, {DType::float32}));
    const Tensor y = dropout(x, 0.2, feeds[0]);
    return std::vector{y, grad(sum(y), x)};
  });
  const std::vector<Tensor> first = drop.run({array(1)});
  const Tensor second = drop.run({array(2)})[0];
  const auto share = [](Tensor holds) { return mean(std::move(holds)).item<double>(); };
  EXPECT_EQ(first[0].dtype(), DType::float32);
  EXPECT_EQ(share((first[0] == 0) | (first[0] == 1.25)), 1);
  EXPECT_EQ(share(first[0] == first[1]), 1);
  EXPECT_EQ(share(first[0] == drop.run({array(1)})[0]), 1);
  // Each margin is over five standard deviations.
  EXPECT_NEAR(share(first[0] == 0), 0.2, 0.005);
  EXPECT_NEAR(share((first[0] == 0) & (second == 0)), 0.04, 0.0025);
  for (const Index shift : {1, 2, 32, 128}) {
    EXPECT_NEAR(share((second == 0) & (roll(second, {shift}) == 0)), 0.04, 0.003) << shift;
  }
}

TEST_F(TrainingOps, DropoutHandlesTheEndsOfItsRangeAndRefusesTheRest) {
  const Tensor x = row({1, 2, 3});
  expect_numbers(dropout(x, 0, array(1)), {1, 2, 3});
  expect_numbers(dropout(x, 1, array(1)), {0, 0, 0});
  expect_numbers(dropout(ones({0, 3}), 0.5, array(1)), {});
  EXPECT_THAT(error_of([&] { dropout(x, 1.5, array(1)); }), HasSubstr("probability 1.5"));
  EXPECT_THAT(error_of([&] { dropout(x, 0.5, array(1.0)); }), HasSubstr("1 to 4 integers"));
  EXPECT_THAT(error_of([&] { dropout(x, 0.5, arange(5)); }), HasSubstr("1 to 4 integers"));
  EXPECT_THAT(error_of([&] { dropout(arange(3), 0.5, array(1)); }), HasSubstr("floating"));
}

/// Whole numbers, so that sums are exact in any order.
struct SparseProblem {
  static constexpr Index samples = 41, list_length = 6, inputs = 9, outputs = 75;

  SparseProblem() {
    std::mt19937 chance(1);
    for (Index& index : lists) index = static_cast<Index>(chance() % (inputs + 1)) - 1;
    for (double& value : weight) value = static_cast<double>(chance() % 10);
    for (double& value : slopes) value = static_cast<double>(chance() % 10);
    for (Index sample = 0; sample < samples; ++sample) {
      for (Index i = 0; i < list_length && lists[sample * list_length + i] != -1; ++i) {
        const Index listed = lists[sample * list_length + i];
        for (Index column = 0; column < outputs; ++column) {
          sums[sample * outputs + column] += weight[listed * outputs + column];
          gradient[listed * outputs + column] += slopes[sample * outputs + column];
        }
      }
    }
  }

  std::vector<Index> lists = std::vector<Index>(samples * list_length);
  Numbers weight = Numbers(inputs * outputs);
  Numbers gradient = weight;
  Numbers slopes = Numbers(samples * outputs);
  Numbers sums = slopes;
};

TEST(SparseAffine, AddsTheListedRowsAndScattersItsGradientAtAnyCuts) {
  using Problem = SparseProblem;
  const Problem problem;
  const Session session({.threads = 1, .tile = 2, .local_ranks = 3});
  const std::vector<std::pair<Shape, Shape>> cuts{
      {{41, 6}, {9, 75}}, {{4, 4}, {9, 75}}, {{7, 1}, {2, 40}}, {{1, 6}, {1, 37}}};
  for (const auto& [of_lists, of_weight] : cuts) {
    for (const DType dtype : {DType::float32, DType::float64}) {
      const Tensor lists = from_vector(problem.lists, {Problem::samples, Problem::list_length});
      const Tensor weight = track(
          retile(astype(from_vector(problem.weight, {Problem::inputs, Problem::outputs}), dtype),
                 of_weight));
      const Tensor sums = sparse_affine(retile(astype(lists, DType::int32), of_lists), weight);
      const Tensor gradient = grad(sum(sums * from_vector(problem.slopes, sums.shape())), weight);
      EXPECT_EQ(sums.dtype(), dtype);
      EXPECT_EQ(numbers_in(sums), problem.sums);
      EXPECT_EQ(numbers_in(gradient), problem.gradient);
      EXPECT_EQ(gradient.tile_shape(), of_weight);
    }
  }
}

std::vector<std::byte> sparse_gradient_bits(Index ranks) {
  const Session session({.threads = 1, .tile = 16, .local_ranks = ranks});
  const Tensor lists = astype(uniform({300, 8}, {.seed = 1, .high = 20}), DType::int32);
  const Tensor weight = track(normal({20, 24}, {.seed = 2, .dtype = DType::float32}));
  return grad(sum(sin(sparse_affine(lists, weight))), weight).to_bytes();
}

TEST(SparseAffine, HasTheSameBitsOnAnyNumberOfRanks) {
  const auto alone = sparse_gradient_bits(1);
  for (const Index ranks : {2, 3, 4}) EXPECT_TRUE(sparse_gradient_bits(ranks) == alone) << ranks;
}

TEST_F(TrainingOps, SparseAffineEndsAListAtMinusOneAndRefusesAnIndexOutOfRange) {
  const Tensor weight = track(array({{1.0}, {10.0}, {100.0}}));
  expect_numbers(sparse_affine(array({{2, 2, 0}, {1, -1, 99}, {-1, 1, 1}}), weight, row({0.5})),
                 {201.5, 10.5, 0.5});
  for (const Shape& empty : {Shape{0, 2}, Shape{2, 0}}) {
    const Tensor sums = sparse_affine(zeros(empty, {DType::int32}), weight);
    expect_numbers(sums, Numbers(empty[0]));
    expect_numbers(grad(sum(sums), weight), {0, 0, 0});
  }
  for (const int index : {-2, 3}) {
    const std::string message = "index " + std::to_string(index) + " is out of range for 3 inputs";
    const auto sums = [&] { return sparse_affine(array({{0, index}}), weight); };
    EXPECT_THAT(error_of([&] { numbers_in(sums()); }), HasSubstr(message));
    EXPECT_THAT(error_of([&] { numbers_in(grad(sum(sums()), weight)); }), HasSubstr(message));
  }
  EXPECT_THAT(error_of([&] { sparse_affine(ones({2, 2}), weight); }), HasSubstr("integers"));
  EXPECT_THAT(error_of([&] { sparse_affine(arange(2), weight, ones({3})); }),
              HasSubstr("needs a bias of shape (1,), not (3,)"));
}

}  // namespace
}  // namespace tegula
