#include <rapidcheck.h>

#include <cmath>
#include <random>

#include <tegula/tegula.hpp>

#include "sim/simulation.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_op.hpp"

namespace tegula {
namespace {

using Element = std::uint64_t;
using Matrix = std::vector<Element>;

/// Builds one random program twice: as a graph, and in plain loops whose integers wrap as its do.
class RandomProgram {
 public:
  RandomProgram(Index side, std::uint64_t seed) : side_(side), random_(seed) { add_input(); }

  void take_a_step() {
    const Value a = pick();
    const Value b = pick();
    switch (random_() % 13) {
      case 0:
        return add_input();
      case 1:
        return add(a.tensor + b.tensor,
                   [&](Index i, Index j) { return at(a, i, j) + at(b, i, j); });
      case 2:
        return add(a.tensor * 3 - b.tensor * a.tensor,
                   [&](Index i, Index j) { return at(a, i, j) * (3 - at(b, i, j)); });
      case 3:
        return add(a.tensor.T(), [&](Index i, Index j) { return at(a, j, i); });
      case 4:
        return add(matmul(a.tensor, b.tensor), [&](Index i, Index j) {
          return total([&](Index k) { return at(a, i, k) * at(b, k, j); });
        });
      case 5:
        return add(matmul(a.tensor.T(), a.tensor), [&](Index i, Index j) {
          return total([&](Index k) { return at(a, k, i) * at(a, k, j); });
        });
      case 6:
        return add(b.tensor - sum(a.tensor, {.axis = 0}), [&](Index i, Index j) {
          return at(b, i, j) - total([&](Index k) { return at(a, k, j); });
        });
      case 7:
        return add(reshape(arange(side_ * side_, {DType::uint64}), {side_, side_}) + 1,
                   [&](Index i, Index j) { return static_cast<Element>(i * side_ + j + 1); });
      case 8:
        return add(flip(pin(a.tensor, static_cast<int>(random_() % 64) % rank_count())),
                   [&](Index i, Index j) { return at(a, side_ - 1 - i, side_ - 1 - j); });
      case 9:
        reads_.emplace_back(a.tensor.to_vector_async<Element>(), a.expected);
        return;
      case 10:
        RC_ASSERT(slice(a.tensor, {{.stop = 1}, {.start = -1}}).item<Element>() ==
                  at(a, 0, side_ - 1));
        return;
      case 11:
        return add(to_device(a.tensor, device_of(a.tensor) == "cpu" ? "auto" : "cpu"),
                   [&](Index i, Index j) { return at(a, i, j); });
      default:
        values_[random_() % values_.size()] = values_.back();
        if (values_.size() > 1) values_.pop_back();
    }
  }

  void check() {
    for (auto& [future, expected] : reads_) RC_ASSERT(future.get() == expected);
    for (const Value& value : values_)
      RC_ASSERT(value.tensor.to_vector<Element>() == value.expected);
  }

 private:
  struct Value {
    Tensor tensor;
    Matrix expected;
  };

  Value pick() { return values_[random_() % values_.size()]; }
  Element at(const Value& value, Index i, Index j) const {
    return value.expected[static_cast<std::size_t>(i * side_ + j)];
  }
  Element total(const auto& term) const {
    Element sum = 0;
    for (Index k = 0; k < side_; ++k) sum += term(k);
    return sum;
  }
  void add(Tensor tensor, const auto& element) {
    Matrix expected;
    for (Index i = 0; i < side_ * side_; ++i) expected.push_back(element(i / side_, i % side_));
    values_.push_back({std::move(tensor), std::move(expected)});
  }
  void add_input() {
    Matrix elements(static_cast<std::size_t>(side_ * side_));
    for (Element& element : elements) element = random_();
    values_.push_back({from_vector(elements, {side_, side_}), elements});
  }

  Index side_;
  std::mt19937_64 random_;
  std::vector<Value> values_;
  std::vector<std::pair<Future<Matrix>, Matrix>> reads_;
};

template <class T>
T any_in(T least, T most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<T>(least, most + 1));
}

SimulationSettings any_cluster() {
  return {.ranks = *rc::gen::element(1, 2, 3, 4, 7, 16, 64),
          .threads = any_in<Index>(1, 3),
          .look_ahead = *rc::gen::element<Index>(1, 8, 64, 4096),
          .seed = any_in<std::uint64_t>(0, 1U << 30U)};
}

/// The CPU stands in for the GPU.
DeviceKind any_device() { return *rc::gen::element(DeviceKind::cpu, DeviceKind::cuda); }

void expect_nothing_left(Simulation& simulation, Rank ranks) {
  simulation.run_until_quiet();
  RC_ASSERT(simulation.manager().idle());
  RC_ASSERT(simulation.manager().value_count() == 0U);
  for (Rank rank = 0; rank < ranks; ++rank) RC_ASSERT(simulation.worker(rank).copy_count() == 0U);
}

void run_random_program(Simulation& simulation, const SimulationSettings& settings, Index side) {
  {
    RandomProgram program(side, settings.seed);
    for (int steps = any_in(1, 25); steps > 0; --steps) program.take_a_step();
    program.check();
  }
  synchronize();
  expect_nothing_left(simulation, settings.ranks);
}

/// The same cases on every run, unless RC_PARAMS says otherwise.
class RandomGraphs : public ::testing::Test {
 protected:
  void SetUp() override {
    setenv("RC_PARAMS", "seed=1 max_success=60", 0);
    testing::register_test_ops();
  }
};

TEST_F(RandomGraphs, MatchSequentialEvaluationAndLeaveNothingBehind) {
  EXPECT_TRUE(rc::check([] {
    SimulationSettings settings = any_cluster();
    // Tiles past 16 by 16 need their receiver's credit.
    settings.tile = *rc::gen::element<Index>(1, 2, 3, 17);
    Simulation simulation(settings);
    run_random_program(simulation, settings, any_in<Index>(1, 4 * *settings.tile));
  }));
}

TEST_F(RandomGraphs, MatchItUnderABudgetOfAFewTiles) {
  const testing::TemporaryFolder folder;
  Index spilled = 0;
  EXPECT_TRUE(rc::check([&] {
    SimulationSettings settings = any_cluster();
    settings.tile = 20;
    settings.budget = any_in<Index>(12, 30) * 20 * 20 * 8;
    settings.spill_dir = folder.path();
    Simulation simulation(settings);
    run_random_program(simulation, settings, *rc::gen::element<Index>(40, 60, 80));
    // Small tiles come on a standing credit beside the budget.
    const Index standing_credit = 2 * settings.look_ahead * small_tile_bytes;
    for (Rank rank = 0; rank < settings.ranks; ++rank) {
      const WorkerCounts counts = simulation.worker(rank).counts();
      RC_ASSERT(counts.peak_bytes <= settings.budget + std::min(standing_credit, settings.budget));
      spilled += counts.spilled_bytes;
    }
  }));
  EXPECT_GT(spilled, 0);
}

TEST_F(RandomGraphs, EndInAResultOrAClearErrorUnderAnyBudgetWithoutSpilling) {
  int refusals = 0;
  EXPECT_TRUE(rc::check([&] {
    SimulationSettings settings = any_cluster();
    settings.tile = 20;
    settings.budget = any_in<Index>(1000, 60000);
    settings.device = any_device();
    settings.device_budget = any_in<Index>(5000, 60000);
    Simulation simulation(settings);
    try {
      run_random_program(simulation, settings, 50);
    } catch (const Error& error) {
      const std::string message = error.what();
      RC_ASSERT(message.find("out of memory") != std::string::npos ||
                message.find("out of device memory") != std::string::npos);
      ++refusals;
      cancel();
      expect_nothing_left(simulation, settings.ranks);
    }
  }));
  EXPECT_GT(refusals, 0);
}

TEST_F(RandomGraphs, MatchItOnADeviceOfAFewTilesThatEvictsToTheHostAndToDisk) {
  const testing::TemporaryFolder folder;
  constexpr Index tile_bytes = Index{24} * 24 * 8;
  WorkerCounts all;
  EXPECT_TRUE(rc::check([&] {
    SimulationSettings settings = any_cluster();
    settings.ranks = std::min(settings.ranks, 4);
    settings.tile = 24;
    settings.budget = any_in<Index>(12, 30) * tile_bytes;
    settings.spill_dir = folder.path();
    settings.device = DeviceKind::cuda;
    settings.device_budget = any_in<Index>(9, 20) * tile_bytes;
    Simulation simulation(settings);
    run_random_program(simulation, settings, *rc::gen::element<Index>(48, 60, 96));
    for (Rank rank = 0; rank < settings.ranks; ++rank) {
      const WorkerCounts counts = simulation.worker(rank).counts();
      RC_ASSERT(counts.device_peak_bytes <= settings.device_budget);
      all.evicted_bytes += counts.evicted_bytes;
      all.spilled_bytes += counts.spilled_bytes;
    }
  }));
  EXPECT_GT(all.evicted_bytes, 0);
  EXPECT_GT(all.spilled_bytes, 0);
}

std::vector<std::byte> floating_result() {
  const Tensor x = normal({150, 12}, {.seed = 5});
  const Tensor centred = x - mean(x, {.axis = 0});
  return exp(matmul(matmul(centred.T(), centred) / 149, uniform({12, 9}, {.seed = 6}))).to_bytes();
}

TEST_F(RandomGraphs, GiveTheSameFloatingBitsOnAnyCluster) {
  std::vector<std::byte> expected;
  {
    const Simulation alone({.tile = 7});
    expected = floating_result();
  }
  EXPECT_TRUE(rc::check([&] {
    SimulationSettings settings = any_cluster();
    settings.tile = 7;
    settings.device = any_device();
    const Simulation simulation(settings);
    RC_ASSERT(floating_result() == expected);
  }));
}

TEST_F(RandomGraphs, SurviveAFailureOrACancellationAtAnyMoment) {
  EXPECT_TRUE(rc::check([] {
    SimulationSettings settings = any_cluster();
    settings.tile = 17;
    settings.device = any_device();
    Simulation simulation(settings);
    const bool cancels = any_in(0, 1) == 1;
    {
      const Tensor x = reshape(arange(2500.0), {50, 50});
      const Tensor y = testing::fail_at(x, cancels ? -1 : any_in(0, 2499));
      auto total = sum(matmul(y, x)).to_vector_async<double>();
      if (cancels) cancel();
      try {
        RC_ASSERT(std::isfinite(total.get()[0]) && cancels);
      } catch (const Error& error) {
        RC_ASSERT(error.kind() == (cancels ? ErrorKind::cancelled : ErrorKind::failed));
      }
      RC_ASSERT(sum(x).item<double>() == 2499.0 * 2500 / 2);
    }
    // Other tiles than the one that was reported fail with it, and are not reported again.
    run_random_program(simulation, settings, 20);
  }));
}

}  // namespace
}  // namespace tegula
