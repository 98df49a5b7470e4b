#include <random>

#include "tests/support/numbers.hpp"

namespace tegula::testing {
namespace {

using enum DType;
using Job = std::function<std::vector<Tensor>()>;

struct Outcome {
  std::vector<std::vector<std::byte>> results;
  Index tasks;
};

Outcome outcome_of(const Job& job, const std::string& disabled, Index tile) {
  Session session({.threads = 1, .tile = tile, .local_ranks = 2, .disable_passes = disabled});
  Outcome outcome;
  for (const Tensor& result : job()) outcome.results.push_back(result.to_bytes());
  outcome.tasks = session.finish().tasks;
  return outcome;
}

/// How many tasks `pass` saves. Checks that it changes no bit.
Index tasks_saved(const std::string& pass, const Job& job, Index tile = 20) {
  const Outcome on = outcome_of(job, pass == "cse" ? "fusion" : "", tile);
  const Outcome off = outcome_of(job, pass == "cse" ? "all" : pass, tile);
  EXPECT_TRUE(on.results == off.results);
  return off.tasks - on.tasks;
}

/// Values from the host, so that nothing made from them is a recipe.
Tensor data(const Shape& shape, unsigned seed = 1) {
  std::mt19937 random(seed);
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = std::uniform_real_distribution(-3.0, 3.0)(random);
  return from_vector(values, shape);
}

const Shape four_tiles{40, 39};
constexpr Index tiles = 4;

TEST(Fusion, MakesOneTaskATileOfAChainAndItsReduction) {
  const auto chain = [] { return sqrt(abs(data(four_tiles) * 3 + data(four_tiles, 2))); };
  EXPECT_EQ(tasks_saved("fusion", [&] { return std::vector{chain()}; }), 3 * tiles);
  EXPECT_EQ(tasks_saved("fusion", [&] { return std::vector{var(chain(), {.axis = 0})}; }),
            4 * tiles);
}

TEST(Fusion, TakesInAValueWhoseReadersAllMeet) {
  const Job diamond = [] {
    const Tensor shared = exp(data(four_tiles));
    return std::vector{sin(shared) * (shared + 1)};
  };
  EXPECT_EQ(tasks_saved("fusion", diamond), 3 * tiles);
}

TEST(Fusion, LeavesAValueThatIsHeldOrReadElsewhere) {
  for (const bool is_held : {false, true}) {
    const Job job = [is_held] {
      const Tensor shared = exp(data(four_tiles));
      return std::vector{shared + 1, is_held ? shared : shared * 2};
    };
    EXPECT_EQ(tasks_saved("fusion", job), 0);
  }
}

TEST(Fusion, RepeatsARecipeOnlyIfItIsCheap) {
  const auto saved_with = [](Tensor (*function)(Tensor)) {
    return tasks_saved("fusion", [function] {
      const Tensor recipe = function(uniform(four_tiles, {.seed = 1}));
      synchronize();
      return std::vector{sum(recipe) + max(recipe)};
    });
  };
  EXPECT_EQ(saved_with(square), tiles);
  EXPECT_EQ(saved_with(exp), 0);
}

TEST(Fusion, NeverRepeatsWorkAlongABroadcast) {
  EXPECT_EQ(tasks_saved("fusion", [] { return std::vector{data(four_tiles) * exp(data({39}))}; }),
            0);
  // One number is computed once a tile.
  EXPECT_EQ(tasks_saved("fusion", [] { return std::vector{data(four_tiles) * exp(data({}))}; }), 1);
}

TEST(Fusion, CutsAChainThatIsTooLongOrHasTooManyInputs) {
  const Job job = [] {
    Tensor x = data(four_tiles);
    for (unsigned i = 0; i < 150; ++i) x = i < 30 ? x + data(four_tiles, i + 2) : x * 0.5 + i;
    return std::vector{x};
  };
  EXPECT_GT(tasks_saved("fusion", job), 240 * tiles);
}

TEST(Fusion, GivesAProductItsScalingAdditionAndActivation) {
  // The long contraction is split into partial sums, so that its last task is an addition.
  for (const Index depth : {1, 7, 45, 700}) {
    const Job layer = [depth] {
      Tensor product = matmul(data({40, depth}), data({depth, 39}, 2));
      return std::vector{relu(data(four_tiles, 3) + 0.5 * product + data({39}, 4)) * product};
    };
    EXPECT_EQ(tasks_saved("fusion", layer), 5 * tiles) << depth;
  }
}

TEST(Fusion, LeavesAProductThatCannotEndInPlace) {
  const auto product = [] { return matmul(data({40, 30}), data({30, 39}, 2)); };
  const Job job = [&product] {
    const Tensor held = product();
    const Tensor shared = product();
    const Tensor x = data(four_tiles);
    return std::vector{held + 1,
                       held,
                       shared + 1,
                       shared * 2,
                       astype(product(), float32),
                       product() + data({2, 40, 39}),
                       matmul(x.T(), x) + data({39, 39})};
  };
  EXPECT_EQ(tasks_saved("fusion", job), 0);
}

/// Random ops on random earlier values of several types and shapes. Some are held to the end.
std::vector<Tensor> random_graph(unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Tensor> values{data({37, 29}), data({29}, 2), data({37, 1}, 3), data({}, 4),
                             uniform({37, 29}, {.seed = seed, .dtype = float32})};
  const auto pick = [&] { return values[values.size() - 1 - random() % 5]; };
  const std::array types{int8, uint16, int64, float16, bfloat16, float32, float64};
  const std::array unary{square, sin, relu, sigmoid, negative, floor};
  const std::array binary{add, subtract, multiply, maximum, atan2};
  const std::array reducing{sum, max, mean};
  std::vector<Tensor> results;
  for (int step = 0; step < 30; ++step) {
    const Tensor a = pick();
    const Tensor b = pick();
    const std::size_t kind = random() % 10;
    const std::size_t which = random();
    const Axes axis = a.ndim() > 0 ? Axes(static_cast<Index>(random() % a.ndim())) : Axes();
    values.push_back(
        kind < 2   ? unary[which % unary.size()](a)
        : kind < 6 ? binary[which % binary.size()](a, b)
        : kind < 7 ? astype(a * 9, types[which % types.size()])
        : kind < 8 ? where(a < b, a, 1.5)
        : kind < 9 ? (which % 2 == 0 ? values[which % 5] : matmul(values[0], data({29, 29}))) + a
                   : reducing[which % reducing.size()](a, {axis, true}));
    if (random() % 8 == 0) results.push_back(values.back());
    if (random() % 20 == 0) synchronize();
  }
  results.push_back(values.back());
  return results;
}

TEST(Fusion, ChangesNoBitOfRandomGraphs) {
  Index saved = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    saved += tasks_saved(
        "fusion", [seed] { return random_graph(seed); }, seed % 2 == 0 ? 16 : 64);
  }
  EXPECT_GT(saved, 0);
}

TEST(Sharing, ComputesARepeatedExpressionOnce) {
  const Job job = [] {
    const Tensor x = data(four_tiles);
    return std::vector{exp(x + 1) * exp(x + 1)};
  };
  EXPECT_EQ(tasks_saved("cse", job), 2 * tiles);
}

TEST(Sharing, ServesTwoHandlesFromOneReduction) {
  const Job job = [] {
    const Tensor x = data(four_tiles);
    return std::vector{sum(x), sum(x)};
  };
  // The second sum's four parts and three merges give way to one copy.
  EXPECT_EQ(tasks_saved("cse", job), 2 * tiles - 2);
}

TEST(Sharing, KeepsApartWhatOnlyLooksAlike) {
  const Job job = [] {
    const Tensor x = data(four_tiles);
    const Tensor y = data(four_tiles, 2);
    return std::vector{(x - y) * (y - x), (x * 0.0) / (x * -0.0 + 1),
                       uniform(four_tiles) - uniform(four_tiles), sum(x) - max(x)};
  };
  EXPECT_EQ(tasks_saved("cse", job), 0);
}

TEST(Sharing, ChangesNoBitOfRandomGraphs) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    const Job twice = [seed] {
      std::vector<Tensor> results = random_graph(seed);
      for (Tensor& again : random_graph(seed)) results.push_back(std::move(again));
      return results;
    };
    tasks_saved("cse", twice);
  }
}

}  // namespace
}  // namespace tegula::testing
