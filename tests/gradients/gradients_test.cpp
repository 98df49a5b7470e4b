#include <cmath>
#include <numbers>

#include <tegula/gradients.hpp>
#include <tegula/losses.hpp>
#include <tegula/tegula.hpp>

#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "job/interpreter.hpp"
#include "ops/backpropagation.hpp"
#include "ops/strided.hpp"
#include "tests/support/numbers.hpp"

namespace tegula {
namespace {

using testing::error_of;
using testing::expect_numbers;
using ::testing::HasSubstr;
using testing::infinite;
using testing::not_a_number;
using testing::numbers_in;
using testing::row;
using Numbers = std::vector<double>;

Tensor run_job(const std::string& text) {
  return *job::run(text, "test", {.result = "out"}).as<Tensor>();
}

/// Checks the gradient of the sum of `expression` at `x`, both written as in a job.
void expect_gradient(const std::string& expression, const std::string& x, const Numbers& expected) {
  SCOPED_TRACE(expression);
  expect_numbers(run_job("x = track(array(" + x + ", dtype='float64'))\nout = grad(sum(" +
                         expression + "), x)"),
                 expected, 1e-14);
}

class Gradients : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 2, .local_ranks = 2}};
};

TEST_F(Gradients, FollowPyTorchAtKinks) {
  expect_gradient("abs(x)", "[-2, 0, 3]", {-1, 0, 1});
  expect_gradient("relu(x)", "[-2, 0, 3]", {0, 0, 1});
  expect_gradient("maximum(x, 1)", "[0, 1, 2]", {0, 0.5, 1});
  expect_gradient("minimum(1, x)", "[0, 1, 2]", {1, 0.5, 0});
  expect_gradient("clip(x, 0, 1)", "[-1, 0, 0.5, 1, 2]", {0, 1, 1, 1, 0});
  expect_gradient("clip(ones(3), min=x)", "[0, 1, 2]", {0, 0, 1});
  expect_gradient("max(x)", "[3, 1, 3, 3, 3]", {0.25, 0, 0.25, 0.25, 0.25});
  expect_gradient("min(x, axis=1)", "[[1, 1, 2], [4, nan, 3]]", {0.5, 0.5, 0, 0, 1, 0});
  expect_gradient("x ** 0 + x ** zeros(2)", "[0, 2]", {0, 0});
  expect_gradient("0 ** x", "[0, 2]", {0, 0});
  expect_gradient("sqrt(x)", "[0, 4]", {infinite, 0.25});
  expect_gradient("std(x)", "[2, 2, 2]", {0, 0, 0});
  expect_gradient("floor(x)", "[0.5, 1]", {0, 0});
  expect_gradient("logaddexp(x, -inf)", "[-inf, 3]", {0.5, 1});
  expect_gradient("sort(x) * arange(4)", "[2, 1, 2, 0]", {2, 1, 3, 0});
}

TEST_F(Gradients, OfProductsAreExactAtZeros) {
  expect_gradient("prod(x, axis=1)", "[[2, 0, 3], [0, 0, 5], [1, 2, 3]]",
                  {0, 6, 0, 0, 0, 0, 6, 3, 2});
  // a + ab + abc + abcd
  expect_gradient("cumulative_prod(x)", "[2, 0, 3, 5]", {1, 2 + 6 + 30, 0, 0});
  expect_gradient("grad(prod(x), x)", "[0, 0, 3]", {3, 3, 0});
}

TEST_F(Gradients, OfProductsFitEveryShape) {
  const std::vector<Shape> lefts{{4}, {3, 4}, {2, 3, 4}, {5, 1, 3, 4}, {0, 4}};
  const std::vector<Shape> rights{{4}, {4, 3}, {2, 4, 3}, {1, 4, 1}};
  for (const Shape& left : lefts) {
    for (const Shape& right : rights) {
      SCOPED_TRACE(to_string(left) + " @ " + to_string(right));
      const Tensor a = track(uniform(left));
      const Tensor b = track(uniform(right));
      const Tensor weights = uniform(matmul(a, b).shape());
      const auto slopes = grad(sum(matmul(a, b) * weights), {a, b});
      // The loss is linear in each, so it is its gradient times any operand.
      const Tensor other_a = uniform(left);
      const Tensor other_b = uniform(right);
      expect_numbers(sum(slopes[0] * other_a), numbers_in(sum(matmul(other_a, b) * weights)),
                     1e-13);
      expect_numbers(sum(slopes[1] * other_b), numbers_in(sum(matmul(a, other_b) * weights)),
                     1e-13);
    }
  }
}

TEST_F(Gradients, OfIndexingAddUpRepeatsAndLeaveZeros) {
  expect_gradient("x[[4, 0, -1, 4]] * arange(1, 5)", "[0, 0, 0, 0, 0]", {2, 0, 0, 0, 8});
  expect_gradient("x[5:0:-2] * arange(1, 4)", "[0, 0, 0, 0, 0, 0, 0]", {0, 3, 0, 2, 0, 1, 0});
  expect_gradient("x[3:1]", "[1, 2, 3]", {0, 0, 0});
  expect_gradient("x[[]]", "[1, 2, 3]", {0, 0, 0});
  expect_gradient("diagonal(x, offset=5)", "[[1, 2], [3, 4]]", {0, 0, 0, 0});
  EXPECT_THAT(error_of([] { expect_gradient("x[[3]]", "[1, 2, 3]", {}); }),
              HasSubstr("index 3 is out of range"));
}

TEST_F(Gradients, OfEmptyTensorsAreEmpty) {
  for (const std::string expression :
       {"mean(x, axis=1)", "prod(x, axis=0)", "cumulative_prod(x, axis=0)", "sort(x, axis=0)",
        "softmax(x, axis=0)", "roll(x, 1)", "concat([x, x])", "x.T @ x", "x[:, [1]]"}) {
    const Tensor slope =
        run_job("x = track(zeros([0, 3]))\nout = grad(sum(" + expression + "), x)");
    EXPECT_EQ(slope.shape(), (Shape{0, 3})) << expression;
    EXPECT_TRUE(numbers_in(slope).empty());
  }
}

TEST_F(Gradients, HaveTheShapesTypesAndCutsOfTheirOperands) {
  const Tensor a = track(retile(ones({3, 1}, {DType::float32}), {3, 1}));
  const Tensor b = track(row({1, 2}, DType::bfloat16));
  const auto slopes = grad(sum(a * b * row({200, 100}, DType::uint8) * ones({2, 1, 1})), {a, b});
  EXPECT_EQ(slopes[0].dtype(), DType::float32);
  EXPECT_EQ(slopes[0].tile_shape(), (Shape{3, 1}));
  expect_numbers(slopes[0], {800, 800, 800});
  EXPECT_EQ(slopes[1].dtype(), DType::bfloat16);
  expect_numbers(slopes[1], {1200, 600});
}

TEST_F(Gradients, CanBeTakenAgainAndAgain) {
  const Tensor x = track(full({}, 2.0));
  Tensor derivative = pow(x, 4);
  for (const double expected : {32, 48, 48, 24, 0, 0}) {
    derivative = grad(derivative, x);
    expect_numbers(derivative, {expected});
  }
}

TEST_F(Gradients, StopAtStopGradientAndAtTrack) {
  expect_gradient("x * stop_gradient(x)", "[1, 2]", {1, 2});
  expect_gradient("x * track(x) + ones_like(x)", "[1, 2]", {1, 2});
}

TEST_F(Gradients, ComeWithTheirValueAndNoPast) {
  const auto [value, gradient] =
      value_and_grad([](Tensor x) { return sum(pow(std::move(x), 3)); }, row({1, 2}));
  expect_numbers(value, {9});
  expect_numbers(gradient, {3, 12});
  EXPECT_FALSE(is_tracked(value) || is_tracked(gradient));
  const auto both = value_and_grad([](const std::vector<Tensor>& xs) { return sum(xs[0] * xs[1]); },
                                   {row({1, 2}), row({3, 4})});
  expect_numbers(both.gradients[0], {3, 4});
  expect_numbers(run_job(R"(
a, b = track(array(2.0)), track(array(5.0))
loss, (da, db) = value_and_grad(a * b, [a, b])
out = stack([loss, da, db, value_and_grad(a * a, a)[1]]))"),
                 {10, 5, 2, 4});
}

TEST_F(Gradients, CanBeAskedAtInnerValues) {
  const Tensor x = track(row({1, 2}));
  const Tensor inner = x * 3;
  const auto slopes = grad_at(sum(inner * inner), {inner, x, exp(x)});
  expect_numbers(slopes[0], {6, 12});
  expect_numbers(slopes[1], {18, 36});
  expect_numbers(slopes[2], {0, 0});
}

TEST_F(Gradients, AreRefusedRatherThanZero) {
  const Tensor plain = row({1, 2});
  const Tensor x = track(plain);
  const Tensor loss = sum(x * x);
  EXPECT_THAT(error_of([&] { grad(loss, plain); }), HasSubstr("is not tracked"));
  EXPECT_THAT(error_of([&] { grad(loss, {x, x * 2}); }), HasSubstr("tensor 1 of the list"));
  EXPECT_THAT(error_of([&] { grad(loss, track(x)); }), HasSubstr("is not among"));
  EXPECT_THAT(error_of([&] { grad(sum(plain), x); }), HasSubstr("is not among"));
  EXPECT_THAT(error_of([&] { grad(x, x); }), HasSubstr("shape (2,)"));
  EXPECT_THAT(error_of([&] { grad(argmax(x), x); }), HasSubstr("int64"));
  EXPECT_THAT(error_of([&] { return track(arange(3)); }), HasSubstr("track: only floating"));
  EXPECT_THAT(error_of([] { run_job("x = track(ones(2))\nout = grad(sum(x), [1.0, 1.0])"); }),
              HasSubstr("made by track"));
  EXPECT_THAT(error_of([] { run_job("x = track(ones(2))\nout = array([x[0], 1])"); }),
              HasSubstr("lose its gradient"));
}

TEST_F(Gradients, NameAPrimitiveWithoutARuleOnlyIfItIsOnTheWay) {
  const Tensor x = track(row({1, 2}));
  const Tensor y = track(row({3, 4}));
  const Tensor loss = sum(x + y * strided_copy(x, grid_of(x), {{}}));
  expect_numbers(grad(loss, y), {1, 2});
  EXPECT_THAT(error_of([&] { grad(loss, x); }), HasSubstr("strided_copy has no gradient"));
}

TEST_F(Gradients, KeepOnlyTheValuesThatTheyRead) {
  const Tensor w = track(ones({2, 2}));
  Tensor product = matmul(ones({3, 2}), w);
  Tensor hidden = relu(product + 1);
  const std::weak_ptr<Node> unneeded = TensorAccess::node(product);
  const std::weak_ptr<Node> needed = TensorAccess::node(hidden);
  Tensor loss = sum(std::move(hidden) * 2);
  release(product);
  expect_numbers(loss, {36});
  EXPECT_TRUE(unneeded.expired());
  expect_numbers(grad(loss, w), {6, 6, 6, 6});
  EXPECT_FALSE(needed.expired());
  release(loss);
  EXPECT_TRUE(needed.expired());
}

TEST_F(Gradients, OfSoftmaxAndCrossEntropySurviveHugeAndMaskedLogits) {
  const std::string logits = "[[1e300, -inf, 1e300, -1e300]]";
  expect_gradient("cross_entropy(x, [2])", logits, {0.5, 0, -0.5, 0});
  expect_gradient("cross_entropy(x, [[0.25, 0, 0.75, 0]])", logits, {0.25, 0, -0.25, 0});
  expect_gradient("softmax(x)[0, 0]", logits, {0.25, 0, -0.25, 0});
  expect_gradient("log_softmax(x)[0, 0]", logits, {0.5, 0, -0.5, 0});
  const Tensor masked = array({{1e30, -infinite, 1e30}, {0, 0, -infinite}}, {DType::float32});
  expect_numbers(cross_entropy(masked, array({2, 0})), {std::numbers::ln2}, 1e-7);
  expect_numbers(cross_entropy(masked, array({1, 0})), {infinite});
  expect_numbers(cross_entropy(array({6e4, -6e4}, {DType::float16}), array(0)), {0});
  expect_numbers(cross_entropy(zeros({0, 3}), zeros({0}, {DType::uint8})), {not_a_number});
  expect_numbers(cross_entropy(array({{1, 2, 3}}, {DType::float64}), array({0}, {DType::uint8})),
                 {std::log(1 + std::exp(1) + std::exp(2))}, 1e-15);
}

TEST_F(Gradients, OfCrossEntropyRefuseBadLabels) {
  const Tensor logits = track(zeros({2, 3}));
  EXPECT_THAT(error_of([&] {
                numbers_in(cross_entropy(logits, array({0, 3})));
              }),
              HasSubstr("label 3 is out of range for 3 classes"));
  EXPECT_THAT(error_of([&] {
                numbers_in(grad(cross_entropy(logits, array({-1, 0})), logits));
              }),
              HasSubstr("label -1"));
  EXPECT_THAT(error_of([&] { cross_entropy(logits, array({0, 1, 2})); }), HasSubstr("shape (2,)"));
  EXPECT_THAT(error_of([&] { cross_entropy(logits, zeros({2})); }), HasSubstr("integer labels"));
}

TEST(UsersOps, HaveTheGradientsThatTheyDeclare) {
  const auto scaled_product = [](OpCall& call) {
    const auto result = call.result<double>();
    for (std::size_t i = 0; i < result.size(); ++i) {
      result[i] = call.parameters[0] * call.input<double>(0)[i] * call.input<double>(1)[i];
    }
  };
  const auto of_the_first = [](const OpGradient& at) -> std::vector<Tensor> {
    return {apply_op("scaled", {at.gradient, at.operands[1]}, at.parameters), {}};
  };
  register_op("scaled", {.kernel = scaled_product, .gradient = of_the_first});
  register_op("opaque", {.kernel = scaled_product});
  const Session session({.threads = 1, .tile = 2});
  const Tensor x = track(row({1, 2, 3}));
  const Tensor y = track(row({4, 5, 6}));
  const Tensor loss = sum(square(apply_op("scaled", {x, y}, {0.5})));
  expect_numbers(grad(loss, x), {8, 25, 54});
  expect_numbers(grad(sum(grad(loss, x)), x), {8, 12.5, 18});
  expect_numbers(run_job("x = track(ones(1))\nout = grad(apply_op('scaled', [x, [3.0]], [2]), x)"),
                 {6});
  EXPECT_THAT(error_of([&] { grad(loss, y); }), HasSubstr("scaled has no gradient for operand 1"));
  EXPECT_THAT(error_of([&] {
                grad(sum(apply_op("opaque", {x, y}, {1})), x);
              }),
              HasSubstr("opaque has no gradient"));
}

TEST(LongHistories, AreWalkedAndFreedWithoutRecursion) {
  const Session session({.threads = 1});
  const Tensor x = track(zeros({}));
  Tensor y = x;
  for (int i = 0; i < 200000; ++i) y = std::move(y) + 1;
  expect_numbers(grad(y, x), {1});
}

TEST(Means, OfManyHalvesHaveAGradient) {
  const Session session({.threads = 1});
  const Tensor x = track(ones({1 << 17}, {DType::float16}));
  expect_numbers(max(grad(mean(x) * 1024, x)), {1.0 / 128});
}

TEST(TallGradients, StreamInLessMemoryThanAnyIntermediate) {
  Session session({.threads = 1, .memory = 4 * mebibyte, .spill_dir = "none", .tile = 4096});
  const Tensor x = uniform({1 << 20, 2}, {.seed = 1});
  const Tensor w = track(zeros({2}));
  const Tensor slope = grad(mean(pow(matmul(x, w) - sum(x, {.axis = 1}), 2)), w);
  // -2 E[x0 (x0 + x1)] = -2 (1/3 + 1/4)
  expect_numbers(slope, {-7.0 / 6, -7.0 / 6}, 1e-2);
  const Tensor bias = track(zeros({}));
  const Tensor loss = mean(square(matmul(x, w) + bias - 1));
  expect_numbers(loss, {1});
  expect_numbers(concat(grad(loss, {w, bias}), {std::nullopt}), {-1, -1, -2}, 1e-2);
  const Tensor table = track(zeros({8192, 2}));
  const Tensor counts = grad(sum(take(table, arange(1 << 20) % 8192, {0})), table);
  expect_numbers(stack({min(counts), max(counts)}), {128, 128});
}

TEST(SmallNetworks, TakeFewTasksForAStep) {
  const auto tasks_for = [](int steps) {
    Session session({.threads = 1});
    const auto data = [](const Shape& shape) {
      return keep(normal(shape, {.dtype = DType::float32}));
    };
    const Tensor x = data({16, 64});
    const Tensor labels = keep(arange(16) % 10);
    const std::vector weights{data({64, 64}), data({64}), data({64, 10}), data({10})};
    const auto network = [&](const std::vector<Tensor>& w) {
      return cross_entropy(matmul(relu(matmul(x, w[0]) + w[1]), w[2]) + w[3], labels);
    };
    synchronize();
    for (int step = 0; step < steps; ++step) {
      const ValueAndGrads results = value_and_grad(network, weights);
      synchronize();
    }
    return session.finish().tasks;
  };
  EXPECT_LE(tasks_for(1) - tasks_for(0), 14);
}

}  // namespace
}  // namespace tegula
