#include <gmock/gmock.h>

#include <random>

#include <tegula/tegula.hpp>

#include "ops/compiled_function.hpp"
#include "sim/simulation.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_op.hpp"

namespace tegula {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using testing::TemporaryFolder;
using Tensors = std::vector<Tensor>;

ValueType type_of(const Tensor& x) { return {x.dtype(), grid_of(x)}; }

CompiledFunction compiled(const Tensors& like, const CompiledFunction::Body& body,
                          const CompileSettings& settings = {}) {
  std::vector<ValueType> types;
  for (const Tensor& x : like) types.push_back(type_of(x));
  return {types, body, settings};
}

/// Has products, reductions, a constant, an output that is an input, and one that comes twice.
Tensors step(const Tensor& constant, const Tensors& in) {
  const Tensor hidden = tanh(matmul(in[0], constant) + in[1]);
  const Tensor loss = sum(hidden * hidden);
  return {in[0] * 0.5 + matmul(hidden, constant.T()) / 16, in[1] - mean(hidden, {.axis = 0}), loss,
          loss, in[1]};
}

/// Every output's bytes after some steps, between which the program does other things.
std::vector<std::vector<std::byte>> iterate(std::optional<CompileSettings> settings, int steps) {
  const Tensor constant = uniform({7, 9}, {.seed = 3});
  Tensors state{uniform({11, 7}, {.seed = 1}), uniform({9}, {.seed = 2})};
  const auto body = [&constant](const Tensors& in) { return step(constant, in); };
  std::optional<CompiledFunction> function;
  if (settings) function = compiled(state, body, *settings);
  std::vector<std::vector<std::byte>> seen;
  std::mt19937 random(5);
  for (int i = 0; i < steps; ++i) {
    state.resize(2);
    state = function ? function->run(std::move(state)).outputs : body(state);
    if (random() % 4 == 0) seen.push_back(state[2].to_bytes());
    if (random() % 4 == 0) state[random() % 2].fill(0.25);
    if (random() % 4 == 0) state[0] = keep(state[0] + state[3]);
  }
  for (const Tensor& x : state) seen.push_back(x.to_bytes());
  return seen;
}

TEST(Replay, GivesTheBitsOfPlainCallsWhateverTheRanksAndTheOrderOfDelivery) {
  constexpr int steps = 12;
  const auto expected = [] {
    const Session session({.threads = 1, .tile = 3});
    return iterate(std::nullopt, steps);
  }();
  const TemporaryFolder folder;
  std::uint64_t seed = 0;
  for (const Rank ranks : {1, 2, 3, 12, 80}) {
    for (const Index budget : {Index{1} << 30, Index{9000}, Index{3000}}) {
      for (const bool replay : {true, false}) {
        ++seed;
        Simulation simulation({.ranks = ranks,
                               .threads = static_cast<Index>(1 + seed % 2),
                               .budget = budget,
                               .spill_dir = folder.path(),
                               .look_ahead = seed % 3 == 0 ? 4 : 4096,
                               .tile = 3,
                               .seed = seed});
        EXPECT_EQ(iterate(CompileSettings{.replay = replay}, steps), expected)
            << ranks << " ranks, budget " << budget << ", replay " << replay;
        synchronize();
        simulation.run_until_quiet();
        EXPECT_EQ(simulation.manager().value_count(), 0);
        for (Rank rank = 0; rank < ranks; ++rank)
          EXPECT_EQ(simulation.worker(rank).copy_count(), 0);
      }
    }
  }
}

TEST(Replay, GivesThemOnADeviceWhateverItsBudget) {
  constexpr int steps = 12;
  const auto expected = [] {
    const Session session({.threads = 1, .tile = 3});
    return iterate(std::nullopt, steps);
  }();
  std::uint64_t seed = 0;
  for (const Rank ranks : {1, 2, 5}) {
    for (const Index budget : {Index{1} << 30, Index{30000}, Index{3000}}) {
      Simulation simulation({.ranks = ranks,
                             .look_ahead = 4096,
                             .tile = 3,
                             .seed = ++seed,
                             .device = DeviceKind::cuda,
                             .device_budget = budget});
      EXPECT_EQ(iterate(CompileSettings{}, steps), expected)
          << ranks << " ranks, budget " << budget;
      synchronize();
      simulation.run_until_quiet();
      for (Rank rank = 0; rank < ranks; ++rank) EXPECT_EQ(simulation.worker(rank).copy_count(), 0);
    }
  }
}

TEST(Replay, RunsAUsersOpInsideASeries) {
  testing::register_test_ops();
  const Session session({.threads = 1});
  const Tensor x = ones({2});
  const auto function =
      compiled({x}, [](const Tensors& in) { return Tensors{testing::fail_at(in[0] + 1, -1) * 3}; });
  EXPECT_THAT(function.run({x}).outputs[0].to_vector<double>(), ElementsAre(6, 6));
}

TEST(Replay, GivesTheSameBitsOnThreads) {
  std::vector<std::vector<std::vector<std::byte>>> results;
  for (const bool is_compiled : {false, true}) {
    const Session session({.threads = 2, .tile = 4, .local_ranks = is_compiled ? 3 : 1});
    results.push_back(iterate(is_compiled ? std::optional(CompileSettings{}) : std::nullopt, 60));
  }
  EXPECT_EQ(results[0], results[1]);
}

TEST(Replay, CostsTheManagerOneTaskARunAndSendsConstantsOnce) {
  Simulation simulation({.ranks = 4, .look_ahead = 4096, .tile = 32});
  const Tensor weights = keep(full({32, 32}, 1.0 / 32));
  Tensor x = keep(ones({128, 32}));
  const auto function =
      compiled({x}, [&](const Tensors& in) { return Tensors{matmul(in[0], weights) + 1}; });
  x = function.run({std::move(x)}).outputs[0];
  synchronize();
  const Index placed = simulation.manager().tasks_placed();
  const Index received = simulation.worker(2).counts().bytes_received;
  for (int i = 0; i < 50; ++i) x = function.run({std::move(x)}).outputs[0];
  synchronize();
  EXPECT_EQ(simulation.manager().tasks_placed() - placed, 50);
  EXPECT_EQ(simulation.worker(2).counts().bytes_received, received);
  EXPECT_EQ(max(abs(x - 52)).item<double>(), 0);
}

TEST(Replay, MakesARecipeAgainWhoseTilesWereDroppedForRoom) {
  const TemporaryFolder folder;
  const Simulation simulation({.budget = 400'000, .spill_dir = folder.path(), .tile = 16});
  const Tensor ballast = keep(ones({200, 200}));
  const Tensor x = ones({32, 32});
  const auto function = compiled({x}, [](const Tensors& in) { return Tensors{sum(in[0])}; });
  const Tensors sums{function.run({x}).outputs[0], function.run({x}).outputs[0]};
  EXPECT_THAT(stack(sums).to_vector<double>(), ElementsAre(1024, 1024));
}

TEST(Replay, DropsCachedTilesToMakeRoom) {
  const Simulation simulation({.budget = 1'000'000, .tile = 50});
  const Tensor row = keep(ones({1, 250}));
  const auto function = compiled({row}, [](const Tensors& in) {
    return Tensors{in[0] + ones({215, 1})};
  });
  const Tensor cached = uniform({300, 250});
  cached.to_bytes();
  const Tensor result = function.run({row}).outputs[0];
  synchronize();
  EXPECT_EQ(sum(result).item<double>(), 2 * 215 * 250);
}

TEST(Replay, LeavesAnOutputAloneWhileAHandleHoldsIt) {
  const Session session({.threads = 1, .tile = 2, .local_ranks = 2});
  Tensors all{zeros({3})};
  const auto function = compiled(all, [](const Tensors& in) { return Tensors{in[0] + 1}; });
  for (int i = 0; i < 3; ++i) all.push_back(function.run({all.back()}).outputs[0]);
  EXPECT_THAT(concat(all).to_vector<double>(), ElementsAre(0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3));
}

TEST(Replay, RunsAChainFarLongerThanAWindow) {
  const Session session({.threads = 1, .tile = 2, .local_ranks = 2});
  const auto body = [](Tensors in) {
    for (int i = 0; i < 5000; ++i) in[0] = keep(flip(std::move(in[0])) + 1);
    return in;
  };
  for (const bool replay : {true, false}) {
    const auto function = compiled({zeros({3})}, body, {.replay = replay});
    EXPECT_THAT(function.run({arange(3.0)}).outputs[0].to_vector<double>(),
                ElementsAre(5000, 5001, 5002));
  }
}

TEST(Replay, NamesTheOpThatFailedAndGoesOn) {
  for (const Index ranks : {1, 3}) {
    const Session session({.threads = 1, .tile = 2, .local_ranks = ranks});
    const auto function = compiled({zeros({4}, {.dtype = DType::int64})}, [](const Tensors& in) {
      return Tensors{sum(take(arange(5.0) * 2, in[0] + 1))};
    });
    const auto run = [&](const std::vector<Index>& indices) {
      return function.run({from_vector(indices, {4})}).outputs[0].item<double>();
    };
    EXPECT_THAT(error_of([&] { run({0, 1, 2, 9}); }), AllOf(HasSubstr("take"), HasSubstr("10")));
    EXPECT_EQ(run({0, 1, 2, 3}), 20);
  }
}

TEST(Replay, TellsTheEndOfARunItsFailureEvenIfAReaderStartedIt) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Simulation simulation({.ranks = 3, .look_ahead = 8, .tile = 2, .seed = seed});
    const auto body = [](const Tensors& in) { return Tensors{in[0] + 1, take(ones({5}), in[0])}; };
    const auto function = compiled({arange(4)}, body, {.replay = seed % 2 == 0});
    CompiledFunction::Run run = function.run({arange(4) * 2});
    auto reader = run.outputs[0].to_vector_async<Index>();
    const auto end = run.outcome;
    try {
      reader.get();
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("take"));
    }
    EXPECT_THAT(error_of([&] { detail::wait_for(*end); }), HasSubstr("take"));
    EXPECT_NE(end->failure(), nullptr);
  }
}

TEST(Replay, KeepsFinishedResultsWhenLaterRunsAreCancelled) {
  const Session session({.threads = 1, .tile = 2, .local_ranks = 2});
  const auto function =
      compiled({zeros({4})}, [](const Tensors& in) { return Tensors{in[0] + 1}; });
  const Tensor first = function.run({zeros({4})}).outputs[0];
  synchronize();
  const Tensor second = function.run({first}).outputs[0];
  cancel();
  EXPECT_THAT(first.to_vector<double>(), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(error_of([&] { second.to_bytes(); }), HasSubstr("cancelled"));
}

TEST(CompiledFunction, MayCallAnother) {
  const Session session({.threads = 1, .tile = 2});
  const Tensor offset = arange(3.0);
  const auto inner =
      compiled({offset}, [&](const Tensors& in) { return Tensors{in[0] * 2 + offset}; });
  const auto outer = compiled(
      {offset}, [&](const Tensors& in) { return inner.run(inner.run(in).outputs).outputs; });
  EXPECT_THAT(outer.run({ones({3})}).outputs[0].to_vector<double>(), ElementsAre(4, 7, 10));
}

TEST(CompiledFunction, RefusesReadsWrongInputsAndValuesThatLeakOut) {
  const Session session({.threads = 1});
  const auto reads = [](Tensors in) {
    in[0].to_bytes();
    return in;
  };
  EXPECT_THAT(error_of([&] { compiled({zeros({2})}, reads); }), HasSubstr("cannot read"));
  Tensor leaked;
  const auto function =
      compiled({zeros({2})}, [&](const Tensors& in) { return Tensors{leaked = in[0] + 1}; });
  EXPECT_THAT(error_of([&] { leaked.to_bytes(); }), HasSubstr("no value outside"));
  EXPECT_THAT(error_of([&] { function.run({zeros({3})}); }),
              AllOf(HasSubstr("(3,)"), HasSubstr("(2,)")));
  EXPECT_THAT(function.run({ones({2})}).outputs[0].to_vector<double>(), ElementsAre(2, 2));
}

}  // namespace
}  // namespace tegula
