#include "ops/function_table.hpp"
#include "tests/support/host_model.hpp"

namespace tegula::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// The positions that a slice names, found by stepping through the axis.
std::vector<Index> positions_of(const Slice& slice, Index length) {
  const auto absolute = [length](Index bound) { return bound < 0 ? bound + length : bound; };
  const Index step = slice.step.value_or(1);
  Index at = slice.start ? absolute(*slice.start) : step > 0 ? 0 : length;
  at = step > 0 ? std::max<Index>(at, 0) : std::min(at, length - 1);
  std::vector<Index> positions;
  for (; at >= 0 && at < length; at += step) {
    if (slice.stop && (at - absolute(*slice.stop)) * step >= 0) break;
    positions.push_back(at);
  }
  return positions;
}

TEST(Slices, SelectWhatPythonSelects) {
  sweep(80, [](Sweep& random) {
    const Model x = numbered(random.shape());
    const auto maybe = [&random](Index value) {
      return random.between(0, 2) == 0 ? std::optional(value) : std::nullopt;
    };
    std::vector<Slice> slices;
    std::vector<std::vector<Index>> positions;
    Shape shape;
    for (const Index length : x.shape) {
      const Index reach = length + 2;
      slices.push_back({maybe(random.between(-reach, reach)), maybe(random.between(-reach, reach)),
                        Shape{1, 1, -1, 2, -2, 3, -5}[random.between(0, 6)]});
      shape.push_back(std::ssize(positions.emplace_back(positions_of(slices.back(), length))));
    }
    const Model expected(shape, [&](Position at) {
      for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] = positions[axis][at[axis]];
      return x(at);
    });
    expect_model(slice(random.tensor(x), slices), expected);
  });
}

TEST(Slices, MakeOnlyTheTilesTheyNeed) {
  Session session({.threads = 1, .tile = 10});
  expect_model(slice(arange(10'000'000), {{.start = -3}}), numbered({3}, 9'999'997));
  EXPECT_LT(session.finish().tasks, 10);
}

TEST(Slices, DoNotInheritTinyTiles) {
  const Session session({.threads = 1});
  EXPECT_THAT(slice(arange(100'000'000), {{.step = 1000}}).tile_shape(), ElementsAre(100'000));
  EXPECT_THAT(slice(ones({60000, 784}), {{}, {0, 1}}).tile_shape(), ElementsAre(60000, 1));
  EXPECT_THAT(take(ones({60000, 784}), arange(2), {1}).tile_shape(), ElementsAre(60000, 2));
  EXPECT_THAT(slice(arange(5), {{.step = INT64_MIN}}).to_vector<Index>(), ElementsAre(4));
}

TEST(Take, PicksAlongAnyAxisAndCountsNegativeIndicesFromTheEnd) {
  sweep(20, [](Sweep& random) {
    Shape shape = random.shape(1);
    const Index given = random.axis_of(shape);
    const std::size_t axis = from_front(given, shape);
    const Index length = ++shape[axis];
    const Model x = numbered(shape);
    const auto any_index = [&](const Position& /*at*/) {
      return random.between(-length, length - 1);
    };
    const auto picked = [&](const std::function<Index(Position)>& index_at) {
      return Model(shape, [&](Position at) {
        at[axis] = (index_at(at) + length) % length;
        return x(at);
      });
    };
    shape[axis] = random.between(0, 9);
    const Model shared({shape[axis]}, any_index);
    expect_model(take(random.tensor(x), random.tensor(shared), {given}),
                 picked([&](const Position& at) { return shared({at[axis]}); }));
    const Model own(shape, any_index);
    expect_model(take_along_axis(random.tensor(x), random.tensor(own), {given}), picked(own));
  });
}

class Indexing : public ::testing::Test {
 protected:
  Tensor at(std::vector<Dynamic> key) {
    return *find_function("getitem")->call({t_, Sequence{std::move(key), true}}).as<Tensor>();
  }
  void expect_at(std::vector<Dynamic> key, const Shape& shape, const std::vector<Index>& elements) {
    const Tensor result = at(std::move(key));
    EXPECT_EQ(result.shape(), shape);
    EXPECT_EQ(result.to_vector<Index>(), elements);
  }

  Session session_{{.threads = 1, .tile = 2, .local_ranks = 3}};
  Tensor t_ = reshape(arange(24), {2, 3, 4});
};

TEST_F(Indexing, WholeNumbersDropAxesAndNoneAddsThem) {
  expect_at({1, -1, 2}, {}, {22});
  expect_at({Ellipsis{}, None{}, -1}, {2, 3, 1}, {3, 7, 11, 15, 19, 23});
  expect_at({None{}, 1, SliceLiteral{.step = -2}, 0}, {1, 2}, {20, 12});
}

TEST_F(Indexing, ArraysPlaceTheirAxesAsInNumPy) {
  expect_at({0, SliceLiteral{0, 1}, Sequence{{3, 0}}}, {2, 1}, {3, 0});
  expect_at({SliceLiteral{}, 1, array({{3, 0}})}, {2, 1, 2}, {7, 4, 19, 16});
  expect_at({SliceLiteral{}, array({0, -1}), array({{1}, {2}})}, {2, 2, 2},
            {1, 9, 2, 10, 13, 21, 14, 22});
  expect_at({array({1, 0}), SliceLiteral{}, array({0, 3})}, {2, 3}, {12, 16, 20, 3, 7, 11});
  expect_at({array(1, {DType::uint8}), 0}, {4}, {12, 13, 14, 15});
  expect_at({Sequence{}}, {0, 3, 4}, {});
}

TEST_F(Indexing, TakeAlongAxisBroadcastsBothWays) {
  EXPECT_THAT(take_along_axis(array({{5, 6, 7}}), array({{2}, {0}})).to_vector<Index>(),
              ElementsAre(7, 5));
  EXPECT_THAT(take_along_axis(array({{5, 6}, {7, 8}}), array({{1}})).to_vector<Index>(),
              ElementsAre(6, 8));
}

TEST_F(Indexing, BadKeysAreRefusedByName) {
  EXPECT_EQ(error_of([&] {
              at({0, 3});
            }),
            "getitem: index 3 is out of range for axis 1 of shape (2, 3, 4)");
  EXPECT_THAT(error_of([&] { at({0, 0, 0, 0}); }), HasSubstr("too many indices"));
  EXPECT_THAT(error_of([&] { at({Ellipsis{}, Ellipsis{}}); }), HasSubstr("only one"));
  EXPECT_THAT(error_of([&] { at({array({true, false})}); }), HasSubstr("boolean mask"));
  EXPECT_THAT(error_of([&] { at({0.5}); }), HasSubstr("0.5"));
  EXPECT_THAT(error_of([&] { at({SliceLiteral{.step = 0}}); }), HasSubstr("zero"));
  EXPECT_THAT(error_of([&] { take(t_, array({0.0})); }), HasSubstr("integers, not float64"));
  EXPECT_THAT(error_of([&] { take_along_axis(t_, array({0})); }), HasSubstr("(2, 3, 4)"));
}

TEST_F(Indexing, AnIndexOutOfRangeIsNamedWhenTheResultIsRead) {
  EXPECT_THAT(error_of([&] {
                take(t_, array({0, 1, 2, -5}), {2}).to_bytes();
              }),
              HasSubstr("index -5 is out of range for axis 2, of length 4"));
  EXPECT_THAT(error_of([] { take(ones({0}), array({0})).to_bytes(); }), HasSubstr("index 0"));
  expect_at({0, 0, 1}, {}, {1});
}

}  // namespace
}  // namespace tegula::testing
