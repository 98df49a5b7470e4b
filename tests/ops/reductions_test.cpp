#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/host_model.hpp"
#include "tests/support/numbers.hpp"

namespace tegula::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using enum DType;
using Group = std::vector<Index>;

class Reductions : public ::testing::Test {
  Session session_{{.threads = 1, .tile = 2, .local_ranks = 3}};
};

/// The elements that go into each result, found by plain loops.
struct Groups {
  Groups(const Model& model, const std::vector<Index>& axes, bool keepdims) {
    const auto is_kept = [&axes](std::size_t axis) {
      return std::count(axes.begin(), axes.end(), axis) == 0;
    };
    for (std::size_t axis = 0; axis < model.shape.size(); ++axis) {
      if (is_kept(axis) || keepdims) shape.push_back(is_kept(axis) ? model.shape[axis] : 1);
    }
    members.resize(element_count(shape));
    const Model visit(model.shape, [&](const Position& at) {
      Index group = 0;
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        if (is_kept(axis)) group = group * model.shape[axis] + at[axis];
      }
      members[group].push_back(model(at));
      return 0;
    });
  }

  Model reduced(const std::function<Index(const Group&)>& reduce) const {
    std::size_t next = 0;
    return {shape, [&](const Position& /*at*/) { return reduce(members[next++]); }};
  }

  Shape shape;
  std::vector<Group> members;
};

Index total_of(const Group& group) { return std::accumulate(group.begin(), group.end(), Index{0}); }

/// The variance times the square of the count, which is whole.
Index scaled_variance(const Group& group) {
  const Index squares = std::inner_product(group.begin(), group.end(), group.begin(), Index{0});
  return std::ssize(group) * squares - total_of(group) * total_of(group);
}

void expect_reductions(const Model& model, const Tensor& x, const std::vector<Index>& axes,
                       bool keepdims) {
  SCOPED_TRACE("shape " + to_string(model.shape) + ", axes " + to_string(axes));
  const Groups groups(model, axes, keepdims);
  const ReduceOptions along{axes, keepdims};
  expect_model(sum(x, along), groups.reduced(total_of));
  expect_model(count_nonzero(x, along), groups.reduced([](const Group& group) {
    return std::ssize(group) - std::count(group.begin(), group.end(), 0);
  }));
  if (model.elements.empty()) return;
  const Index count = std::ssize(groups.members.front());
  expect_model(astype(round(var(x, {axes, 0, keepdims}) * (count * count)), int64),
               groups.reduced(scaled_variance));
  expect_model(min(x, along), groups.reduced([](const Group& group) {
    return *std::min_element(group.begin(), group.end());
  }));
  if (axes.size() != 1 && axes.size() != model.shape.size()) return;
  const auto axis = axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
  expect_model(argmax(x, {axis, keepdims}), groups.reduced([](const Group& group) {
    return std::max_element(group.begin(), group.end()) - group.begin();
  }));
}

std::vector<Index> axes_of(Index bits) {
  std::vector<Index> axes;
  for (Index axis = 0; (bits >> axis) != 0; ++axis) {
    if (((bits >> axis) & 1) != 0) axes.push_back(axis);
  }
  return axes;
}

TEST(ReducedAxes, MayBeAnyWhateverTheTiles) {
  sweep(25, [](Sweep& choose) {
    const Model model(choose.shape(), [&](const Position&) { return choose.between(-4, 4); });
    const Index bits = choose.between(0, (Index{1} << model.shape.size()) - 1);
    expect_reductions(model, choose.tensor(model), axes_of(bits), choose.between(0, 1) == 0);
  });
}

TEST(ReducedAxes, MayBeAnyWithinALargeTile) {
  const Session session({.threads = 1});
  Sweep choose(1);
  for (const Shape& shape :
       {Shape{20011}, {1501, 3}, {35, 1100}, {70, 300}, {19, 41, 5}, {3, 37, 2, 35}}) {
    const Model model(shape, [&](const Position&) { return choose.between(-300, 300); });
    const Tensor x = from_vector(model.elements, shape);
    for (Index bits = 0; bits < Index{1} << shape.size(); ++bits) {
      expect_reductions(model, x, axes_of(bits), false);
    }
  }
}

TEST(Accuracy, LongSumsKeepTheirDigitsAlongEitherAxis) {
  const Session session({.threads = 1});
  expect_numbers(mean(ones({20000000, 2}, {.dtype = float32}), {.axis = 0}), {1, 1});
  // Added in turn, these would be off by about 1e-11.
  expect_numbers(sum(full({1000000}, 0.1)), {1e5}, 1e-15);
  expect_numbers(sum(full({500000, 2}, 0.1), {.axis = 0}), {5e4, 5e4}, 1e-15);
  expect_numbers(sum(ones({5000}, {.dtype = float16})), {5000});
}

TEST_F(Reductions, VarianceKeepsItsDigitsFarFromZero) {
  const Tensor x = row({1, 2, 4, 7, 11, 16, 22}) + 1e15;
  expect_numbers(var(x), {52}, 1e-14);
  expect_numbers(tegula::std(x, {.correction = 1}), {std::sqrt(364.0 / 6)}, 1e-14);
  expect_numbers(var(row({1, 2}), {.correction = 3}), {infinite});
}

TEST_F(Reductions, ResultTypesAreNumPys) {
  const std::vector<std::array<DType, 3>> element_sum_and_mean{
      {boolean, int64, float64},   {int8, int64, float64},         {uint16, uint64, float64},
      {float16, float16, float16}, {bfloat16, bfloat16, bfloat16}, {float32, float32, float32}};
  for (const auto& [element, total, average] : element_sum_and_mean) {
    const Tensor x = row({1, 0, 1, 1}, element);
    const std::vector results{sum(x), prod(x), mean(x), var(x), max(x), argmin(x), all(x), any(x)};
    std::vector<DType> types;
    std::vector<double> values;
    for (const Tensor& result : results) {
      types.push_back(result.dtype());
      values.push_back(numbers_in(result).front());
    }
    EXPECT_THAT(types,
                ElementsAre(total, total, average, average, element, int64, boolean, boolean));
    EXPECT_THAT(values, ElementsAre(3, 0, 0.75, 0.1875, 1, 1, 0, 1));
  }
  expect_numbers(sum(row({200, 100.9}), {.dtype = uint8}), {44});
  expect_numbers(prod(row({-100, 100, 3}, int8)), {-30000});
  EXPECT_EQ(max(from_vector<std::uint64_t>({1, UINT64_MAX, 2}, {3})).item<std::uint64_t>(),
            UINT64_MAX);
}

TEST_F(Reductions, ANaNComesThroughFromAnyPlace) {
  for (int place = 0; place < 5; ++place) {
    std::vector<double> values{3, -infinite, 9, infinite, not_a_number};
    values[place] = not_a_number;
    expect_numbers(argmax(row(values)), {static_cast<double>(place)});
    expect_numbers(argmin(row(values)), {static_cast<double>(place)});
    values.assign(5, 1);
    values[place] = not_a_number;
    for (const auto reduce : {max, min, sum, prod, mean}) {
      expect_numbers(reduce(row(values), {}), {not_a_number});
    }
    expect_numbers(all(row(values)), {1});
  }
  expect_numbers(sum(row({1, infinite, 2})), {infinite});
  expect_numbers(var(row({1, 2, infinite})), {not_a_number});
  expect_numbers(var(row({infinite})), {not_a_number});
}

TEST_F(Reductions, AnEmptyAxisGivesTheIdentityOrIsRefused) {
  const Tensor x = ones({0, 3});
  expect_numbers(prod(x, {.axis = 0}), {1, 1, 1});
  expect_numbers(mean(x), {not_a_number});
  expect_numbers(var(x), {not_a_number});
  expect_numbers(all(x), {1});
  expect_numbers(any(x), {0});
  expect_numbers(max(x, {.axis = 1}), {});
  expect_numbers(softmax(x, {.axis = 0}), {});
  EXPECT_THAT(error_of([&x] { max(x, {.axis = 0}); }), HasSubstr("empty axis of shape (0, 3)"));
  EXPECT_THAT(error_of([&x] { argmin(x); }), HasSubstr("argmin"));
}

TEST_F(Reductions, RefuseAnAxisThatIsMissingOrRepeated) {
  EXPECT_THAT(error_of([] { sum(ones({2, 2}), {.axis = 2}); }), HasSubstr("sum"));
  EXPECT_THAT(error_of([] { sum(ones({2, 2}), {.axis = {1, -1}}); }), HasSubstr("twice"));
}

TEST_F(Reductions, SoftmaxNeitherOverflowsNorTripsOnAMaskedTile) {
  const Tensor x = reshape(row({-infinite, -infinite, 10, -infinite, 1e8, 1e8, 0, 1e8}), {2, 4});
  const double third = 1.0 / 3;
  expect_numbers(softmax(x), {0, 0, 1, 0, third, third, 0, third}, 1e-15);
  expect_numbers(softmax(astype(x, float32), {.axis = 0}),
                 {0, 0, 0.9999546, 0, 1, 1, 4.539787e-5, 1}, 1e-6);
  expect_numbers(log_softmax(row({1000, 0, 1000})), {-M_LN2, -1000 - M_LN2, -M_LN2}, 1e-15);
  EXPECT_EQ(softmax(row({1, 2}, float16)).dtype(), float16);
  expect_numbers(softmax(row({0, 200}, uint8)), {0, 1});
}

}  // namespace
}  // namespace tegula::testing
