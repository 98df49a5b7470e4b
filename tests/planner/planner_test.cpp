#include "sim/planner.hpp"

#include <algorithm>
#include <cmath>

#include <tegula/tegula.hpp>

#include "sim/simulation.hpp"
#include "tests/support/checks.hpp"

namespace tegula {
namespace {

using ::testing::HasSubstr;

constexpr double tile_bytes = 8 * 1024 * 1024;
/// Of one product of 1024² tiles at 40 GFLOP/s.
constexpr double term_seconds = 2.0 * 1024 * 1024 * 1024 / 40e9;

/// Only products and links take time on it.
MachineModel ideal_machine(Index cores) {
  MachineModel machine;
  machine.cores = cores;
  machine.runtime = {0, 0, 0, 0};
  machine.shared_memory = {0, INFINITY, INFINITY};
  machine.network = {0, INFINITY, INFINITY};
  machine.bytes_per_second = {{"default", INFINITY}};
  machine.elements_per_second = {{"default", INFINITY}};
  return machine;
}

Stats plan_product(const PlanSettings& settings, Index side) {
  const Planner planner(settings);
  const Tensor a = keep(uniform({side, side}));
  const Tensor b = keep(uniform({side, side}));
  synchronize();
  const Tensor c = matmul(a, b);
  synchronize();
  return planner.stats();
}

double total(const Stats& stats, Index RankStats::*figure) {
  double sum = 0;
  for (const RankStats& rank : stats.per_rank) sum += static_cast<double>(rank.*figure);
  return sum;
}

TEST(Planner, TakesAProductsFlopsOverTheSpeedOfAllThreads) {
  for (const Index threads : {1, 4}) {
    const Stats stats = plan_product({1, ideal_machine(4), {.threads = threads}}, 4096);
    EXPECT_NEAR(stats.seconds, 64 * term_seconds / static_cast<double>(threads), 0.01);
    EXPECT_NEAR(stats.per_rank.at(0).busy_seconds, 64 * term_seconds, 1e-6);
    EXPECT_EQ(stats.tasks, 16 + 16 + 64);
    EXPECT_EQ(total(stats, &RankStats::peak_bytes), 3 * 16 * tile_bytes);
  }
}

TEST(Planner, SharesAMachinesLinkAmongItsRanks) {
  constexpr double rate = 1e6;
  MachineModel machine = ideal_machine(2);
  machine.network.bytes_per_second = rate;
  const Planner planner({4, machine});
  const Tensor x = distribute(uniform({2048, 1024}), {2, 1, 0});
  const Tensor y = distribute(x, {2, 1, 2});
  synchronize();
  EXPECT_NEAR(planner.stats().seconds, 2 * tile_bytes / rate, 0.05);
}

TEST(Planner, HidesTransfersBehindKernels) {
  MachineModel machine = ideal_machine(1);
  machine.network.bytes_per_second = 125e6;
  const Stats stats = plan_product({2, machine}, 4096);
  EXPECT_EQ(total(stats, &RankStats::bytes_sent), 16 * tile_bytes);
  EXPECT_NEAR(stats.seconds, 32 * term_seconds, 0.02);
}

TEST(Planner, ChargesTheManagerToRankZero) {
  MachineModel machine = ideal_machine(16);
  machine.runtime.manager_task_seconds = 0.1;
  const Stats stats = plan_product({16, machine}, 4096);
  EXPECT_NEAR(stats.manager_seconds, 0.1 * 96, 1e-6);
  EXPECT_GT(stats.seconds, stats.manager_seconds);

  const Stats timed = plan_product({16, machine, {}, true}, 4096);
  EXPECT_GT(timed.manager_seconds, 0);
  EXPECT_NE(timed.manager_seconds, stats.manager_seconds);
}

TEST(Planner, CountsTheTasksAndBytesOfARealSession) {
  const auto program = [] {
    const Tensor x = keep(uniform({600, 500}));
    to_string(sum(matmul(x - mean(x), transpose(x))));
  };
  Session session({.threads = 1, .tile = 100, .local_ranks = 3});
  program();
  const Stats real = session.finish();
  const Planner planner({3, {}, {.tile = 100}});
  program();
  const Stats planned = planner.stats();
  for (std::size_t rank = 0; rank < 3; ++rank) {
    EXPECT_EQ(planned.per_rank.at(rank).tasks, real.per_rank.at(rank).tasks);
    EXPECT_EQ(planned.per_rank.at(rank).bytes_sent, real.per_rank.at(rank).bytes_sent);
  }
}

TEST(Planner, WaitsForTheDiskAndNoticesWhenItIsFull) {
  PlanSettings settings{1, ideal_machine(1), {.memory = 128 * mebibyte}};
  settings.machine.disk.write_bytes_per_second = 1e6;
  const Stats stats = plan_product(settings, 4096);
  EXPECT_GE(total(stats, &RankStats::spilled_bytes), 2 * 16 * tile_bytes);
  EXPECT_GE(stats.seconds, 2 * 16 * tile_bytes / 1e6);
  EXPECT_LE(stats.per_rank.at(0).peak_bytes, 128 * mebibyte);

  settings.machine.disk.space = 64 * mebibyte;
  EXPECT_THAT(testing::error_of([&] { plan_product(settings, 4096); }),
              HasSubstr("spill space is full"));
}

TEST(Planner, CanBeLeftInTheMiddleOfTheWork) {
  {
    const Planner planner({4});
    const auto future =
        sum(matmul(uniform({65536, 65536}), uniform({65536, 65536}))).to_vector_async<double>();
    sum(ones({3})).to_vector_async<double>();
  }
  const Session session({.threads = 1});
  EXPECT_EQ(sum(ones({3})).item().as<double>(), 3);
}

TEST(ProductsAtScale, KeepEveryRankBusyWithTheTrafficOfSummaEvenInLittleMemory) {
  constexpr Index side = 32768;
  constexpr double grid = 8;
  for (const Index memory : {gibibyte, 6 * gibibyte}) {
    const Stats stats = plan_product({64, {}, {.memory = memory}}, side);
    const double n = side;
    EXPECT_GT(2 * n * n * n / (grid * grid * 40e9) / stats.seconds, 0.9);
    EXPECT_LE(total(stats, &RankStats::bytes_sent), 1.05 * 2 * 8 * n * n * (grid - 1));
  }
}

TEST(ProductsAtScale, HaveTheBitsOfOneRank) {
  const auto products = [](Rank ranks) {
    const Simulation simulation({.ranks = ranks, .tile = 2});
    const Tensor a = keep(normal({21, 37}, {.seed = 1}));
    const Tensor b = normal({3, 37, 9}, {.seed = 2});
    return std::pair{matmul(a, b).to_bytes(), matmul(a, transpose(a)).to_bytes()};
  };
  const auto expected = products(1);
  for (const Rank ranks : {2, 6, 7}) EXPECT_TRUE(products(ranks) == expected) << ranks;
}

}  // namespace
}  // namespace tegula
