#include <algorithm>
#include <numeric>

#include "tests/support/host_model.hpp"

namespace tegula::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Deals the prime factors of `count` out to a random number of axes.
Shape random_factors(Sweep& random, Index count) {
  Shape shape(random.between(count == 1 ? 0 : 1, 4), 1);
  if (count == 0) shape.back() = 0;
  for (Index factor = 2; count > 1; ++factor) {
    for (; count % factor == 0; count /= factor) {
      shape[random.between(0, std::ssize(shape) - 1)] *= factor;
    }
  }
  return shape;
}

TEST(Reshape, KeepsRowMajorOrderUnderAnyCuts) {
  sweep(80, [](Sweep& random) {
    const Model x = numbered(random.shape());
    const Shape shape = random_factors(random, std::ssize(x.elements));
    Shape given = shape;
    if (x.elements.size() > 1) given[from_front(random.axis_of(shape), shape)] = -1;
    expect_model(reshape(random.tensor(x), given), numbered(shape));
  });
}

TEST(Reshape, NeedsNoTaskInTheCommonCases) {
  const Session session({.threads = 1});
  EXPECT_EQ(tasks_of_last_op(reshape(ones({60000, 28, 28}), {-1, 784})), 0);
  EXPECT_EQ(tasks_of_last_op(reshape(ones({60000, 784}), {-1, 28, 28})), 0);
  EXPECT_EQ(tasks_of_last_op(reshape(ones({60000, 784}), {-1})), 0);
  EXPECT_EQ(tasks_of_last_op(expand_dims(ones({3001, 2999}), {1})), 0);
  EXPECT_EQ(tasks_of_last_op(squeeze(ones({1, 3001, 2999, 1}))), 0);
  EXPECT_EQ(tasks_of_last_op(reshape(ones({1600, 40000}), {-1})), 0);
  EXPECT_GT(tasks_of_last_op(reshape(ones({3001, 2999}), {-1})), 0);
}

TEST(Reshape, GivesAVeryWideResultWholeRowsSoThatItStreams) {
  const Session session({.threads = 1});
  EXPECT_EQ(reshape(arange(64'000'000), {1600, 40000}).tile_shape().back(), 40000);
  EXPECT_LE(reshape(arange(64'000'000), {8000, 8000}).tile_shape().back(), 1024);
}

TEST(PermuteDims, MovesEveryAxis) {
  sweep(20, [](Sweep& random) {
    const Model x = numbered(random.shape());
    Shape axes(x.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    for (Index n = random.between(0, 23); n > 0; --n)
      std::next_permutation(axes.begin(), axes.end());
    Shape shape;
    for (const Index axis : axes) shape.push_back(x.shape[axis]);
    expect_model(permute_dims(random.tensor(x), axes), {shape, [&](const Position& at) {
                                                          Position from(at.size());
                                                          for (std::size_t i = 0; i < at.size();
                                                               ++i)
                                                            from[axes[i]] = at[i];
                                                          return x(from);
                                                        }});
    const Model reversed({x.shape.rbegin(), x.shape.rend()}, [&x](const Position& at) {
      return x({at.rbegin(), at.rend()});
    });
    expect_model(random.tensor(x).T(), reversed);
  });
}

TEST(BroadcastTo, StretchesUnitAxesAndAddsLeadingOnes) {
  sweep(20, [](Sweep& random) {
    const Shape shape = random.shape();
    const Index added = random.between(0, std::ssize(shape));
    Shape from(shape.begin() + added, shape.end());
    for (Index& length : from) length = random.between(0, 1) == 0 ? 1 : length;
    const Model x = numbered(from);
    const Model expected(shape, [&](Position at) {
      at.erase(at.begin(), at.begin() + added);
      for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] %= from[axis];
      return x(at);
    });
    expect_model(broadcast_to(random.tensor(x), shape), expected);
  });
}

TEST(Concat, JoinsUnevenAndEmptyParts) {
  sweep(20, [](Sweep& random) {
    Shape shape = random.shape(1);
    const Index given = random.axis_of(shape);
    const std::size_t axis = from_front(given, shape);
    std::vector<Model> models;
    std::vector<Tensor> parts;
    Index total = 0;
    for (Index count = random.between(1, 5); count > 0; --count) {
      total += shape[axis] = random.between(0, 6);
      parts.push_back(random.tensor(models.emplace_back(numbered(shape, 1000 * count))));
    }
    shape[axis] = total;
    const Model expected(shape, [&](Position at) {
      auto part = models.begin();
      for (; at[axis] >= part->shape[axis]; ++part) at[axis] -= part->shape[axis];
      return (*part)(at);
    });
    expect_model(concat(std::move(parts), {given}), expected);
  });
}

TEST(Concat, JoinsThousandsOfPartsIntoFewTiles) {
  const Session session({.threads = 1, .local_ranks = 2});
  std::vector<Tensor> parts;
  Index end = 0;
  for (Index i = 0; i < 3000; ++i, end += i % 7) parts.push_back(arange(end, end + (i + 1) % 7));
  Tensor joined = concat(std::move(parts));
  EXPECT_THAT(joined.tile_shape(), ElementsAre(end));
  expect_model(std::move(joined), numbered({end}, 0));
}

TEST(Stack, IsUndoneByUnstack) {
  sweep(10, [](Sweep& random) {
    Shape shape = random.shape(1);
    const Index axis = random.axis_of(shape);
    shape[from_front(axis, shape)] += 1;
    const Model x = numbered(shape);
    const std::vector<Tensor> parts = unstack(random.tensor(x), {axis});
    expect_model(stack(parts, {axis}), x);
    const auto at_axis = static_cast<Index>(from_front(axis, shape));
    shape.erase(shape.begin() + at_axis);
    const Model last(shape, [&](Position at) {
      at.insert(at.begin() + at_axis, x.shape[at_axis] - 1);
      return x(at);
    });
    expect_model(parts.back(), last);
  });
}

TEST(Rearranging, MovesElementsAlongOneAxis) {
  sweep(20, [](Sweep& random) {
    const Model x = numbered(random.shape(1));
    const Index given = random.axis_of(x.shape);
    const std::size_t axis = from_front(given, x.shape);
    const Index n = x.shape[axis];
    const auto moved = [&](Index length, const std::function<Index(Index)>& source) {
      Shape shape = x.shape;
      shape[axis] = length;
      return Model(shape, [&](Position at) {
        at[axis] = source(at[axis]);
        return x(at);
      });
    };
    expect_model(flip(random.tensor(x), {Shape{given}}),
                 moved(n, [n](Index i) { return n - 1 - i; }));
    const Index shift = random.between(-20, 20);
    expect_model(roll(random.tensor(x), {shift}, {Shape{given}}),
                 moved(n, [=](Index i) { return (i - shift + 20 * n) % n; }));
    const Index count = random.between(0, 3);
    expect_model(repeat(random.tensor(x), count, {given}),
                 moved(n * count, [count](Index i) { return i / count; }));
    Shape repetitions(x.shape.size() - axis, 1);
    repetitions.front() = count;
    expect_model(tile(random.tensor(x), repetitions),
                 moved(n * count, [n](Index i) { return i % n; }));
  });
}

TEST(Diagonal, ReadsAnyOffsetOfAStackOfMatrices) {
  sweep(20, [](Sweep& random) {
    const Model x = numbered(random.shape(2));
    const Index offset = random.between(-4, 4);
    const Index row = std::max<Index>(-offset, 0);
    Shape shape(x.shape.begin(), x.shape.end() - 1);
    shape.back() = std::max<Index>(0, std::min(shape.back() - row, x.shape.back() - row - offset));
    const Model expected(shape, [&](Position at) {
      at.push_back((at.back() += row) + offset);
      return x(at);
    });
    expect_model(diagonal(random.tensor(x), {offset}), expected);
  });
}

class Manipulation : public ::testing::Test {
 protected:
  Session session_{{.threads = 1, .tile = 2, .local_ranks = 2}};
  Tensor x_ = array({{1, 2, 3}, {4, 5, 6}});
};

TEST_F(Manipulation, WithNoAxisWorksInRowMajorOrder) {
  EXPECT_THAT(flip(x_).to_vector<Index>(), ElementsAre(6, 5, 4, 3, 2, 1));
  EXPECT_THAT(roll(x_, {1}).to_vector<Index>(), ElementsAre(6, 1, 2, 3, 4, 5));
  EXPECT_THAT(repeat(array({{1}, {2}}), 2).to_vector<Index>(), ElementsAre(1, 1, 2, 2));
  expect_model(concat({x_, array(7)}, {std::nullopt}), numbered({7}));
}

TEST_F(Manipulation, GivesNumPysShapesAndTypes) {
  EXPECT_THAT(moveaxis(ones({2, 3, 4, 5}), {0, 1}, {-1, 0}).shape(), ElementsAre(3, 4, 5, 2));
  EXPECT_THAT(matrix_transpose(ones({2, 3, 4})).shape(), ElementsAre(2, 4, 3));
  EXPECT_THAT(tile(x_, {2, 1, 2}).shape(), ElementsAre(2, 2, 6));
  EXPECT_THAT(concat({array({1}), array({2.5})}).to_vector<double>(), ElementsAre(1, 2.5));
  EXPECT_EQ(concat({x_, ones({0, 3})}).dtype(), DType::float64);
}

TEST_F(Manipulation, ResultsRespectTheTileOption) {
  EXPECT_THAT(reshape(ones({9, 2, 2}), {9, 4}).tile_shape(), ElementsAre(2, 2));
  EXPECT_THAT(broadcast_to(arange(5), {7, 5}).tile_shape(), ElementsAre(2, 2));
  EXPECT_THAT(take(x_, arange(3), {0}).tile_shape(), ElementsAre(2, 2));
}

TEST_F(Manipulation, ErrorsNameTheOpAndTheShapes) {
  EXPECT_EQ(error_of([&] {
              reshape(x_, {-1, 4});
            }),
            "reshape: the 6 elements of shape (2, 3) do not fit shape (-1, 4)");
  EXPECT_THAT(error_of([&] { reshape(x_, {-1, -1}); }), HasSubstr("one length of -1"));
  EXPECT_THAT(error_of([&] {
                concat({x_, x_, x_.T()});
              }),
              AllOf(HasSubstr("concat"), HasSubstr("(2, 3) and (3, 2)"), HasSubstr("0 and 2")));
  EXPECT_THAT(error_of([&] { stack({x_, x_.T()}); }), HasSubstr("stack: shapes (2, 3) and (3, 2)"));
  EXPECT_THAT(error_of([] { concat({}); }), HasSubstr("no tensors"));
  EXPECT_THAT(error_of([&] { permute_dims(x_, {1, -1}); }), HasSubstr("twice"));
  EXPECT_THAT(error_of([&] { squeeze(x_, {Shape{0}}); }), HasSubstr("not of length 1"));
  EXPECT_THAT(error_of([&] { broadcast_to(x_, {3}); }), HasSubstr("does not stretch"));
  EXPECT_THAT(error_of([&] { retile(x_, {0, 1}); }), HasSubstr("positive"));
  EXPECT_THAT(error_of([&] { repeat(x_, INT64_MAX); }), HasSubstr("too many elements"));
}

TEST(Copies, StreamThroughABudgetFarBelowTheirSize) {
  constexpr Index rows = 20000;
  constexpr Index columns = 200;
  constexpr Index count = rows * columns;
  // The running sum makes 32 MB that is no recipe: 1, 2, 3, ….
  const auto counted = [] {
    return reshape(cumulative_sum(retile(ones({count}), {20000})), {rows, columns});
  };
  const std::vector<std::function<Tensor()>> copies{
      [&] {
        return retile(counted(), {70, 150});
      },
      [&] {
        return retile(counted().T(), {200, 130});
      },
      [&] { return flip(counted(), {Shape{1}}); },
      [&] {
        return reshape(counted(), {count / 8, 8});
      },
  };
  const Session session({.threads = 1, .memory = 4 << 20, .spill_dir = "none", .local_ranks = 2});
  for (const auto& copy : copies) {
    EXPECT_EQ(sum(copy()).item<double>(), 0.5 * count * (count + 1));
  }
}

TEST(Concat, StreamsShardsOfUnevenLength) {
  const Session session({.threads = 1, .memory = 2 << 20, .spill_dir = "none", .tile = 100});
  std::vector<Tensor> shards;
  double expected = 0;
  for (Index rows = 100; rows < 300; ++rows) {
    shards.push_back(cumulative_sum(ones({rows, 100}), {.axis = 1}));
    expected += static_cast<double>(rows) * 5050;
  }
  EXPECT_EQ(sum(concat(std::move(shards))).item<double>(), expected);
}

}  // namespace
}  // namespace tegula::testing
