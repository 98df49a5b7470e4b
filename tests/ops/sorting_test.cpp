#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/host_model.hpp"

namespace tegula::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsNan;

/// Few different values, so that many are equal.
Model random_model(Sweep& random, const Shape& shape) {
  return {shape, [&random](const Position& /*at*/) { return random.between(-4, 4); }};
}

/// The elements that share a line along `axis` with the one `at`.
std::vector<Index> line_of(const Model& x, Position at, std::size_t axis) {
  std::vector<Index> line;
  for (at[axis] = 0; at[axis] < x.shape[axis]; ++at[axis]) line.push_back(x(at));
  return line;
}

TEST(Sort, AgreesWithAStableSortOfEachLine) {
  sweep(25, [](Sweep& random) {
    const Model x = random_model(random, random.shape(1));
    const SortOptions options{random.axis_of(x.shape), random.between(0, 1) == 1};
    const std::size_t axis = from_front(options.axis, x.shape);
    const Model order(x.shape, [&](const Position& at) {
      const std::vector<Index> line = line_of(x, at, axis);
      std::vector<Index> places = numbered({x.shape[axis]}, 0).elements;
      std::stable_sort(places.begin(), places.end(), [&](Index a, Index b) {
        return options.descending ? line[a] > line[b] : line[a] < line[b];
      });
      return places[at[axis]];
    });
    expect_model(argsort(random.tensor(x), options), order);
    expect_model(sort(random.tensor(x), options),
                 {x.shape, [&](const Position& at) { return line_of(x, at, axis)[order(at)]; }});
  });
}

TEST(Sort, WorksForEveryCountOfTilesWithAShortLastOne) {
  const Session session({.threads = 1, .tile = 3, .local_ranks = 4});
  for (Index length = 1; length <= 100; ++length) {
    Sweep random(static_cast<unsigned>(length));
    Model x({length}, [&random](const Position& /*at*/) { return random.between(-99, 99); });
    Tensor sorted = sort(from_vector(x.elements, x.shape));
    std::sort(x.elements.begin(), x.elements.end());
    expect_model(std::move(sorted), x);
  }
}

TEST(SearchSorted, AgreesWithBinarySearch) {
  sweep(10, [](Sweep& random) {
    Model sorted = random_model(random, {random.between(0, 12)});
    auto& all = sorted.elements;
    std::sort(all.begin(), all.end());
    const Model x = random_model(random, random.shape());
    for (const std::string side : {"left", "right"}) {
      const Model expected(x.shape, [&](const Position& at) {
        const auto [first, last] = std::equal_range(all.begin(), all.end(), x(at));
        return (side == "left" ? first : last) - all.begin();
      });
      expect_model(searchsorted(random.tensor(sorted), random.tensor(x), {side}), expected);
    }
  });
}

TEST(Cumulative, TotalsEachLineSoFar) {
  sweep(20, [](Sweep& random) {
    const Model x = random_model(random, random.shape(1));
    const Index initial = random.between(0, 1);
    const CumulativeOptions options{.axis = random.axis_of(x.shape),
                                    .include_initial = initial == 1};
    const std::size_t axis = from_front(*options.axis, x.shape);
    Shape shape = x.shape;
    shape[axis] += initial;
    const auto totals = [&](Index start, const std::function<Index(Index, Index)>& combine) {
      return Model(shape, [&](const Position& at) {
        const std::vector<Index> line = line_of(x, at, axis);
        return std::accumulate(line.begin(), line.begin() + at[axis] + 1 - initial, start, combine);
      });
    };
    expect_model(cumulative_sum(random.tensor(x), options), totals(0, std::plus<>{}));
    // Flipped twice, so that the last tile is asked for first.
    expect_model(flip(flip(cumulative_prod(random.tensor(x), options)) + 0),
                 totals(1, std::multiplies<>{}));
    expect_model(diff(cumulative_sum(random.tensor(x), {.axis = options.axis}),
                      {.axis = *options.axis, .prepend = array(0)}),
                 x);
  });
}

class Ordering : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 2, .local_ranks = 3}};
};

TEST_F(Ordering, NanComesLastInEitherDirectionAndInEveryFloatingType) {
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    const Tensor x = array({NAN, 0.0, INFINITY, -NAN, -0.0, -INFINITY, -1.5}, {dtype});
    EXPECT_THAT(astype(sort(x), DType::float64).to_vector<double>(),
                ElementsAre(-INFINITY, -1.5, 0, 0, INFINITY, IsNan(), IsNan()));
    EXPECT_THAT(astype(sort(x, {.descending = true}), DType::float64).to_vector<double>(),
                ElementsAre(INFINITY, 0, 0, -1.5, -INFINITY, IsNan(), IsNan()));
    EXPECT_THAT(argsort(x).to_vector<Index>(), ElementsAre(5, 6, 1, 4, 2, 0, 3));
    EXPECT_THAT(searchsorted(x, x, {.sorter = argsort(x)}).to_vector<Index>(),
                ElementsAre(5, 2, 4, 5, 2, 0, 1));
  }
}

TEST_F(Ordering, IntegersSortToTheEndsOfTheirRange) {
  EXPECT_THAT(sort(array({127, -128, 0}, {DType::int8})).to_vector<std::int8_t>(),
              ElementsAre(-128, 0, 127));
  EXPECT_THAT(sort(array({1, UINT64_MAX, 0}, {DType::uint64}), {.descending = true})
                  .to_vector<std::uint64_t>(),
              ElementsAre(UINT64_MAX, 1, 0));
  EXPECT_THAT(sort(array({true, false, true})).to_vector<bool>(), ElementsAre(false, true, true));
  EXPECT_EQ(searchsorted(array({1, 2, 3}), array(2.5)).item<Index>(), 2);
}

TEST_F(Ordering, RunningTotalsWidenIntegersUnlessATypeIsGiven) {
  const Tensor x = array({200, 100, 1}, {DType::uint8});
  EXPECT_THAT(cumulative_sum(x).to_vector<std::uint64_t>(), ElementsAre(200, 300, 301));
  EXPECT_THAT(cumulative_sum(x, {.dtype = DType::uint8}).to_vector<std::uint8_t>(),
              ElementsAre(200, 44, 45));
  EXPECT_THAT(cumulative_sum(array({true, true, false})).to_vector<Index>(), ElementsAre(1, 2, 2));
  EXPECT_THAT(cumulative_prod(x, {.dtype = DType::float32}).to_vector<float>(),
              ElementsAre(200, 20000, 20000));
  EXPECT_EQ(cumulative_sum(ones({3}, {DType::float16})).dtype(), DType::float16);
}

TEST_F(Ordering, DifferencesRepeatAndCompareTruthValues) {
  EXPECT_THAT(diff(array({1, 4, 9, 16, 26}), {.n = 2}).to_vector<Index>(), ElementsAre(2, 2, 3));
  EXPECT_THAT(diff(array({true, true, false})).to_vector<bool>(), ElementsAre(false, true));
  EXPECT_EQ(diff(arange(3), {.n = INT64_MAX}).size(), 0);
}

TEST_F(Ordering, BadArgumentsAreRefused) {
  EXPECT_THAT(error_of([] { cumulative_sum(ones({2, 3})); }), HasSubstr("'axis'"));
  EXPECT_THAT(error_of([] { sort(ones({2}), {1}); }), HasSubstr("sort: axis 1 is out of range"));
  EXPECT_THAT(error_of([] { searchsorted(ones({2, 3}), ones({1})); }), HasSubstr("(2, 3)"));
  EXPECT_THAT(error_of([] { searchsorted(ones({2}), ones({1}), {"up"}); }), HasSubstr("\"up\""));
}

}  // namespace
}  // namespace tegula::testing
