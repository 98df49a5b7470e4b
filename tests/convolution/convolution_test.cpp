#include <cmath>
#include <random>

#include <tegula/convolution.hpp>
#include <tegula/executable.hpp>
#include <tegula/gradients.hpp>
#include <tegula/tegula.hpp>

#include "graph/node.hpp"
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

/// Small whole numbers, whose sums of products are exact in any order and either type.
Tensor whole_numbers(const Shape& shape, std::uint64_t seed, DType dtype = DType::float64) {
  return astype(floor(uniform(shape, {.seed = seed}) * 7) - 3, dtype);
}

std::size_t place(const Shape& shape, Index a, Index b, Index c, Index d) {
  return static_cast<std::size_t>(((a * shape[1] + b) * shape[2] + c) * shape[3] + d);
}

void for_each_place(const Shape& shape, const std::function<void(Index, Index, Index, Index)>& f) {
  for (Index i = 0; i < element_count(shape); ++i) {
    f(i / shape[3] / shape[2] / shape[1], i / shape[3] / shape[2] % shape[1],
      i / shape[3] % shape[2], i % shape[3]);
  }
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  Index between(Index low, Index high) { return low + Index(engine_()) % (high - low + 1); }
  Shape pair(Index low, Index high) { return {between(low, high), between(low, high)}; }
  /// Up to three tiles along each axis.
  Tensor cut(Tensor x) {
    Shape tile = x.shape();
    for (Index& length : tile) length = 1 + length / between(1, 3);
    return retile(std::move(x), tile);
  }

 private:
  std::mt19937 engine_;
};

/// Checks the output and all three gradients against the definition.
void check_convolution(Tensor x, Tensor weight, const ConvolutionOptions& options) {
  x = track(std::move(x));
  weight = track(std::move(weight));
  const Shape in = x.shape();
  const Shape filters = weight.shape();
  const Tensor bias = track(whole_numbers({filters[0]}, 3, x.dtype()));
  const Tensor y = conv2d(x, weight, bias, options);
  Shape out{in[0], filters[0]};
  for (std::size_t i = 0; i < 2; ++i) {
    const Index reach = options.dilation[i] * (filters[2 + i] - 1) + 1;
    out.push_back((in[2 + i] + 2 * options.padding[i] - reach) / options.stride[i] + 1);
  }
  ASSERT_EQ(y.shape(), out);
  const Tensor slope = whole_numbers(out, 4, x.dtype());
  const Numbers xs = numbers_in(x), ws = numbers_in(weight), bs = numbers_in(bias);
  const Numbers gs = numbers_in(slope);
  Numbers ys(gs.size()), dx(xs.size()), dw(ws.size()), db(bs.size());
  for_each_place(out, [&](Index n, Index k, Index i, Index j) {
    const std::size_t to = place(out, n, k, i, j);
    ys[to] = bs[static_cast<std::size_t>(k)];
    db[static_cast<std::size_t>(k)] += gs[to];
    const Index first_channel = k / (filters[0] / options.groups) * filters[1];
    for_each_place({1, filters[1], filters[2], filters[3]}, [&](Index, Index c, Index r, Index s) {
      const Index top = i * options.stride[0] - options.padding[0] + r * options.dilation[0];
      const Index left = j * options.stride[1] - options.padding[1] + s * options.dilation[1];
      if (top < 0 || top >= in[2] || left < 0 || left >= in[3]) return;
      const std::size_t from = place(in, n, first_channel + c, top, left);
      const std::size_t by = place(filters, k, c, r, s);
      ys[to] += xs[from] * ws[by];
      dx[from] += gs[to] * ws[by];
      dw[by] += gs[to] * xs[from];
    });
  });
  const std::vector<Tensor> gradients = grad(sum(y * slope), {x, weight, bias});
  EXPECT_TRUE(numbers_in(y) == ys);
  EXPECT_TRUE(numbers_in(gradients[0]) == dx);
  EXPECT_TRUE(numbers_in(gradients[1]) == dw);
  EXPECT_TRUE(numbers_in(gradients[2]) == db);
}

void check_random_convolutions(const Options& settings, unsigned count, bool cuts) {
  const Session session(settings);
  for (unsigned seed = 0; seed < count; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const ConvolutionOptions options{dice.pair(1, 3), dice.pair(0, 3), dice.pair(1, 3),
                                     dice.between(1, 3)};
    const Shape filters{options.groups * dice.between(1, 5), dice.between(1, 3), dice.between(1, 3),
                        dice.between(1, 4)};
    Shape shape{dice.between(1, 3), options.groups * filters[1]};
    for (std::size_t i = 0; i < 2; ++i) {
      const Index least = options.dilation[i] * (filters[2 + i] - 1) + 1 - 2 * options.padding[i];
      shape.push_back(std::max<Index>(1, least) + dice.between(0, 8));
    }
    const DType dtype = seed % 2 == 0 ? DType::float32 : DType::float64;
    const Tensor x = whole_numbers(shape, 1, dtype);
    check_convolution(cuts ? dice.cut(x) : x, whole_numbers(filters, 2, dtype), options);
  }
}

TEST(Convolution, FollowsItsDefinitionInOneTile) {
  check_random_convolutions({.threads = 1}, 100, false);
}

TEST(Convolution, FollowsItsDefinitionUnderAnyCuts) {
  check_random_convolutions({.threads = 1, .tile = 4, .local_ranks = 2}, 40, true);
}

TEST(Convolution, FollowsItsDefinitionInImagesOfSeveralPieces) {
  const Session session({.threads = 1});
  check_convolution(whole_numbers({3, 2, 40, 37}, 1), whole_numbers({5, 2, 3, 3}, 2),
                    {{1, 1}, {1, 1}, {1, 1}});
  check_convolution(whole_numbers({1, 2, 1, 5000}, 1), whole_numbers({2, 2, 1, 3}, 2),
                    {{1, 2}, {0, 7}, {1, 1200}});
  check_convolution(whole_numbers({2, 5, 6, 6}, 1), whole_numbers({37, 5, 3, 3}, 2),
                    {{1, 1}, {1, 1}, {1, 1}});
}

TEST(Convolution, TakesALargeWeightTileByTile) {
  const Session session({.threads = 1, .local_ranks = 2});
  check_convolution(retile(whole_numbers({1, 1030, 1, 1}, 1), {1, 400, 1, 1}),
                    retile(whole_numbers({2060, 515, 1, 1}, 2), {900, 200, 1, 1}),
                    {{1, 1}, {0, 0}, {1, 1}, 2});
}

TEST(Convolution, TakesSignalsEmptyBatchesAndNarrowTypes) {
  const Session session({.threads = 1});
  const Tensor weight = track(reshape(row({1, 0, -1}, DType::bfloat16), {1, 1, 3}));
  const Tensor y = conv1d(reshape(row({1, 2, 4, 8}, DType::bfloat16), {1, 4}), weight);
  EXPECT_EQ(y.dtype(), DType::bfloat16);
  EXPECT_EQ(y.shape(), (Shape{1, 2}));
  expect_numbers(y, {-3, -6});
  const Tensor none = max_pool1d(conv1d(zeros({0, 1, 6}), weight), {2});
  EXPECT_EQ(none.shape(), (Shape{0, 1, 2}));
  expect_numbers(grad(sum(none), weight), {0, 0, 0});
}

/// Checks the outputs and gradients of both kinds of pooling against their definitions.
void check_pooling(Tensor x, const Shape& size, const AvgPoolOptions& options) {
  x = track(std::move(x));
  const Shape& stride = options.stride;
  const Shape& padding = options.padding;
  const Tensor largest = max_pool2d(x, size, {stride, padding, {1}, options.ceil_mode});
  const Tensor average = avg_pool2d(x, size, options);
  const Shape in = x.shape();
  const Shape& out = largest.shape();
  const Tensor slope = whole_numbers(out, 4, x.dtype());
  const Numbers xs = numbers_in(x), gs = numbers_in(slope);
  Numbers maxima(gs.size()), means(gs.size()), by_maxima(xs.size()), by_means(xs.size());
  for_each_place(out, [&](Index n, Index c, Index i, Index j) {
    std::vector<std::size_t> window;
    double divisor = 0;
    for_each_place({1, 1, size[0], size[1]}, [&](Index, Index, Index r, Index s) {
      const Index top = i * stride[0] - padding[0] + r;
      const Index left = j * stride[1] - padding[1] + s;
      const bool is_inside = top >= 0 && top < in[2] && left >= 0 && left < in[3];
      if (is_inside) window.push_back(place(in, n, c, top, left));
      const bool is_padded = top < in[2] + padding[0] && left < in[3] + padding[1];
      divisor += (options.count_include_pad ? is_padded : is_inside) ? 1 : 0;
    });
    const std::size_t to = place(out, n, c, i, j);
    std::size_t best = window.at(0);
    for (const std::size_t from : window) {
      if (xs[from] > xs[best]) best = from;
      means[to] += xs[from] / divisor;
      by_means[from] += gs[to] / divisor;
    }
    maxima[to] = xs[best];
    by_maxima[best] += gs[to];
  });
  EXPECT_TRUE(numbers_in(largest) == maxima);
  EXPECT_TRUE(numbers_in(grad(sum(largest * slope), x)) == by_maxima);
  const auto near = ::testing::DoubleNear(1e-5);
  EXPECT_THAT(numbers_in(average), ::testing::Pointwise(near, means));
  EXPECT_THAT(numbers_in(grad(sum(average * slope), x)), ::testing::Pointwise(near, by_means));
}

TEST(Pooling, FollowsItsDefinitionUnderAnyCuts) {
  for (const std::optional<Index> tile : {std::optional<Index>(), std::optional<Index>(3)}) {
    const Session session({.threads = 1, .tile = tile});
    for (unsigned seed = 0; seed < 50; ++seed) {
      SCOPED_TRACE(seed);
      Dice dice(seed);
      const Shape size = dice.pair(1, 4);
      const Shape padding{dice.between(0, size[0] / 2), dice.between(0, size[1] / 2)};
      const Shape shape{2, 3, size[0] + dice.between(0, 7), size[1] + dice.between(0, 7)};
      check_pooling(dice.cut(whole_numbers(shape, seed)), size,
                    {dice.pair(1, 4), padding, seed % 2 == 0, seed % 3 == 0});
    }
  }
}

TEST(Pooling, HalvesImagesOfEveryWidth) {
  const Session session({.threads = 1});
  for (Index width = 2; width < 40; ++width) {
    SCOPED_TRACE(width);
    const DType dtype = width % 3 == 0 ? DType::float64 : DType::float32;
    check_pooling(whole_numbers({2, 2, 4 + width / 2 % 2, width}, 1, dtype), {2, 2},
                  {{2, 2}, {0, 0}});
  }
}

TEST(Pooling, DropsALastWindowThatWouldStartInThePadding) {
  const Session session({.threads = 1});
  const Tensor x = reshape(row({1, 2, 3, 4, 5}), {1, 5});
  expect_numbers(max_pool1d(x, {2}, {.ceil_mode = true}), {2, 4, 5});
  expect_numbers(max_pool1d(x, {2}, {.padding = {1}, .ceil_mode = true}), {1, 3, 5});
  expect_numbers(max_pool1d(x, {2}, {.stride = {1}, .dilation = {3}}), {4, 5});
}

TEST(Pooling, LetsANanThroughAndKeepsMinusInfinity) {
  const Session session({.threads = 1});
  const Tensor x = track(
      reshape(row({1, not_a_number, -infinite, -infinite, 3, 2, -infinite, -infinite}), {1, 2, 4}));
  const Tensor y = max_pool2d(x, {2});
  expect_numbers(y, {not_a_number, -infinite});
  expect_numbers(grad(sum(y), x), {0, 1, 1, 0, 0, 0, 0, 0});
}

TEST(BatchNorm, NormalisesByTheWholeBatchAndMovesTheRunningStatistics) {
  const Session session({.threads = 1, .tile = 1});
  const Tensor x = reshape(row({1, 10, 3, 30}), {2, 2});
  const auto [y, mean, variance] =
      batch_norm_training(x, row({0, 10}), row({1, 100}), row({2, 3}), row({5, 0}), {0.25, 0});
  expect_numbers(y, {3, -3, 7, 3}, 1e-14);
  expect_numbers(mean, {0.5, 12.5}, 1e-14);
  expect_numbers(variance, {1.25, 125}, 1e-14);
  expect_numbers(batch_norm(x, row({1, 0}), row({3, 24}), {}, {}, {.eps = 1}), {0, 2, 1, 6}, 1e-14);
}

TEST(BatchNorm, LearnsNoVarianceFromOneValueAndNothingFromNone) {
  const Session session({.threads = 1});
  const auto one = batch_norm_training(full({1, 1}, 10.0), row({0}), row({2}), {}, row({7}));
  expect_numbers(one.output, {7});
  expect_numbers(one.running_mean, {1});
  expect_numbers(one.running_var, {2});
  expect_numbers(batch_norm_training(zeros({0, 1}), row({3}), row({2})).running_mean, {3});
}

/// A block of a network, with its weight's gradient.
ValueAndGrad block(Tensor x) {
  const Tensor weight = track(normal({4, 2, 3, 3}, {.seed = 2}));
  Tensor y = conv2d(std::move(x), weight, {}, {.padding = {1}});
  y = avg_pool2d(max_pool2d(batch_norm_training(y, {}, {}).output, {2}), {2});
  return {y, value_and_grad(sum(exp(y)), weight).gradient};
}

TEST(ConvolutionBlock, KeepsItsShardsAndHasTheSameBitsOnAnyRankCount) {
  std::vector<std::vector<std::byte>> bits;
  for (const int ranks : {1, 2, 3, 4}) {
    const Session session({.threads = 1, .local_ranks = ranks});
    const auto [y, gradient] = block(retile(normal({13, 2, 8, 8}, {.seed = 1}), {3, 2, 8, 8}));
    EXPECT_EQ(grid_of(y).tile(), (Shape{3, 4, 2, 2}));
    bits.push_back(gradient.to_bytes());
  }
  EXPECT_THAT(bits, ::testing::Each(bits[0]));
}

TEST(ConvolutionBlock, SplitsAShardWhoseResultWouldBeTooLarge) {
  const Session session({.threads = 1});
  const Tensor y = conv2d(retile(zeros({240, 1, 32, 32}), {120, 1, 32, 32}), ones({32, 1, 1, 1}));
  EXPECT_EQ(grid_of(y).tile(), (Shape{30, 32, 32, 32}));
}

TEST(ConvolutionBlock, RunsCompiledWithAFreeBatch) {
  const Session session({.threads = 1, .local_ranks = 2});
  Executable compiled = compile([] {
    target("gradient", block(feed("x", {-1, 2, 8, 8})).gradient);
  });
  for (const Index batch : {1, 6}) {
    const Tensor x = normal({batch, 2, 8, 8}, {.seed = 1});
    expect_numbers(compiled.run({x})[0], numbers_in(block(x).gradient), 1e-12);
  }
}

TEST(ConvolutionErrors, NameTheFunctionAndWhatDoesNotFit) {
  const Session session({.threads = 1});
  const Tensor x = zeros({2, 4, 5, 5});
  const Tensor w = zeros({6, 4, 3, 3});
  const std::vector<std::pair<std::function<void()>, const char*>> cases{
      {[&] { conv1d(x, w); }, "conv1d: the input must be (batch, channels, length)"},
      {[&] {
         conv2d(x, zeros({6, 4, 3}));
       },
       "conv2d: the weight must be"},
      {[&] { conv2d(x, w, {}, {.groups = 2}); }, "has 4 channels, but weight (6, 4, 3, 3)"},
      {[&] { conv2d(x, w, {}, {.groups = 0}); }, "groups must be positive"},
      {[&] { conv2d(x, w, zeros({4})); }, "needs a bias of shape (6,)"},
      {[&] { conv2d(x, w, {}, {.stride = {0}}); }, "stride must be from 1"},
      {[&] { conv2d(x, w, {}, {.padding = Shape(3)}); }, "padding takes one number or two"},
      {[&] { conv2d(x, w, {}, {.dilation = {3}}); }, "spans 7 does not fit length 5"},
      {[&] { max_pool2d(x, {2}, {.padding = {2}}); }, "max_pool2d: padding 2 is more than half"},
      {[&] {
         avg_pool1d(zeros({1, 0}), {1});
       },
       "has no positions"},
      {[&] { batch_norm(x, zeros({4}), {}); }, "give both"},
      {[&] { batch_norm(x, {}, {}, zeros({5})); }, "needs a weight of shape (4,)"}};
  for (const auto& [action, message] : cases) EXPECT_THAT(error_of(action), HasSubstr(message));
}

}  // namespace
}  // namespace tegula
