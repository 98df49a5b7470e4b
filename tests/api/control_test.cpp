#include <numeric>

#include <tegula/tegula.hpp>

#include "base/sizes.hpp"
#include "tests/support/checks.hpp"

namespace tegula {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;

const Options tight{.threads = 2, .memory = 2 * mebibyte, .spill_dir = "none", .tile = 100};

TEST(Budgets, LetTallMatricesAndOuterProductsStream) {
  for (const Index ranks : {1, 3}) {
    Options options = tight;
    options.local_ranks = ranks;
    options.memory = 8 * mebibyte;
    Session session(options);
    const Tensor x = uniform({40000, 100}, {.seed = 1});
    EXPECT_NEAR(mean(matmul(x.T(), x)).item<double>() / 40000, 0.25, 0.005);
    EXPECT_NEAR(sum(square(x - mean(x))).item<double>() / 4e6, 1.0 / 12, 0.001);
    const Tensor u = keep(ones({3000, 1}));
    EXPECT_EQ(sum(matmul(u, u.T() + 1)).item<double>(), 18e6);
    EXPECT_EQ(sum(matmul(u, u.T())).item<double>(), 9e6);
    for (const RankStats& rank : session.finish().per_rank)
      EXPECT_LE(rank.peak_bytes, 8 * mebibyte);
  }
}

TEST(Budgets, LetANamedOuterProductAndALongChainStream) {
  const Session session({.memory = 64 * mebibyte, .spill_dir = "none"});
  const Tensor outer_product = matmul(ones({6000, 1}), full({1, 6000}, 2.0));
  EXPECT_EQ(sum(outer_product).item<double>(), 72e6);
  EXPECT_EQ(max(outer_product).item<double>(), 2);
  Tensor x = zeros({6000, 6000});
  for (int i = 0; i < 70; ++i) x = std::move(x) + 1;
  const Tensor total = sum(std::move(x));
  EXPECT_EQ(total.item<double>(), 70 * 36e6);
}

TEST(Budgets, NeverMakeRecomputingExplode) {
  const auto tasks_under = [](Index memory) {
    Session session({.memory = memory, .tile = 128});
    Tensor u = ones({512, 512});
    for (int i = 0; i < 7; ++i) u = roll(u, {1}, {Shape{0}}) + roll(u, {-1}, {Shape{0}});
    EXPECT_EQ(sum(u).item<double>(), 512 * 512 * 128);
    return session.finish().tasks;
  };
  EXPECT_LT(tasks_under(mebibyte), 4 * tasks_under(gibibyte));
}

TEST(Budgets, CountTheRecordsOfTinyTiles) {
  const Session session({.memory = 8 * mebibyte, .spill_dir = "none", .tile = 1});
  const Tensor x = keep(ones({500, 500}));
  EXPECT_THAT(error_of(synchronize), HasSubstr("choose a larger --tile"));
}

TEST(Budgets, SpillWhatDoesNotFitAndLeaveNoFile) {
  const testing::TemporaryFolder folder;
  Session session({.memory = 4 * mebibyte, .spill_dir = folder.path(), .tile = 200});
  const Tensor x = keep(reshape(arange(4e6), {2000, 2000}));
  EXPECT_EQ(sum(x).item<double>(), 4e6 * (4e6 - 1) / 2);
  EXPECT_EQ(sum(x - x.T() + x).item<double>(), 4e6 * (4e6 - 1) / 2);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  const RankStats stats = session.finish().per_rank[0];
  EXPECT_GT(stats.spilled_bytes, 24 * mebibyte);
  EXPECT_LE(stats.peak_bytes, 4 * mebibyte);
}

TEST(Budgets, ThatAreTooSmallSayWhatWouldHelp) {
  const Session session(tight);
  Tensor large = keep(ones({1000, 1000}));
  EXPECT_THAT(error_of(synchronize), AllOf(HasSubstr("out of memory"), HasSubstr("needs at least"),
                                           HasSubstr("--memory"), HasSubstr("--spill-dir")));
  release(large);
  EXPECT_EQ(sum(ones({1000, 1000})).item<double>(), 1e6);
}

TEST(Budgets, NameASpillFolderThatCannotBeWritten) {
  const testing::TemporaryFolder folder;
  const Session session({.memory = mebibyte, .spill_dir = folder / "gone", .tile = 100});
  std::filesystem::remove(folder / "gone");
  const Tensor large = keep(ones({1000, 1000}));
  EXPECT_THAT(error_of(synchronize), AllOf(HasSubstr("gone"), HasSubstr("another --spill-dir")));
}

Stats stats_of(Options options, const std::function<Tensor()>& make) {
  options.tile = 10;
  options.local_ranks = 4;
  Session session(options);
  const Tensor value = make();
  return session.finish();
}

TEST(Control, KeepComputesOnceWhatWouldOtherwiseWait) {
  EXPECT_EQ(stats_of({}, [] { return ones({40, 40}); }).tasks, 0);
  EXPECT_EQ(stats_of({}, [] { return keep(ones({40, 40})); }).tasks, 16);
}

TEST(Control, PinAndDistributePutTilesWhereTheyAreTold) {
  const Stats pinned = stats_of({}, [] { return pin(ones({40, 40}), 3); });
  EXPECT_EQ(pinned.per_rank[3].tasks, 4 + 16);
  EXPECT_EQ(pinned.per_rank[3].bytes_received, 12 * 800);
  const Stats spread = stats_of({}, [] { return distribute(ones({40, 40}), {2, 1, 1}); });
  EXPECT_EQ(spread.per_rank[0].tasks, 4);
  EXPECT_EQ(spread.per_rank[1].tasks, 4 + 8);
  EXPECT_EQ(spread.per_rank[2].tasks, 4 + 8);
  EXPECT_THAT(error_of([] { stats_of({}, [] { return pin(ones({2}), 4); }); }),
              HasSubstr("no rank 4"));
}

TEST(Policies, CanReplacePlacement) {
  const auto on_rank = [](int rank) {
    return Options{.policies = std::make_shared<Policies>(
                       Policies{.placement = [rank](const PlacementQuery&) { return rank; }})};
  };
  const auto product = [] { return matmul(ones({20, 20}), ones({20, 20})); };
  const Stats stats = stats_of(on_rank(2), product);
  EXPECT_EQ(stats.per_rank[2].tasks, stats.tasks);
  EXPECT_THAT(error_of([&] { stats_of(on_rank(9), product); }), HasSubstr("chose rank 9 of 4"));
}

TEST(Policies, CanReplaceEvictionAndAllocation) {
  struct Counting final : Allocator {
    void* allocate(std::size_t bytes) override {
      ++calls;
      live += bytes;
      return std::malloc(bytes);
    }
    void deallocate(void* memory, std::size_t bytes) noexcept override {
      live -= bytes;
      std::free(memory);
    }
    std::size_t calls = 0;
    std::size_t live = 0;
  };
  const auto allocator = std::make_shared<Counting>();
  int scored = 0;
  const auto oldest_first = [&scored](const EvictionCandidate& tile) {
    ++scored;
    return static_cast<double>(tile.idle_for);
  };
  {
    const Session session({.memory = mebibyte,
                           .tile = 100,
                           .policies = std::make_shared<Policies>(
                               Policies{.eviction = oldest_first, .allocator = allocator})});
    const Tensor x = keep(ones({600, 600}));
    EXPECT_EQ(sum(x).item<double>(), 360000);
  }
  EXPECT_GT(scored, 0);
  EXPECT_GE(allocator->calls, 36U);
  EXPECT_EQ(allocator->live, 0U);
}

TEST(LocalBlocks, MustCoverTheTensorExactly) {
  Session session({.tile = 2, .local_ranks = 2});
  const std::vector<int> left{1, 4};
  const std::vector<int> right{2, 3, 5, 6};
  const Tensor x =
      from_local<int>(session, {2, 3}, {{{0, 0}, {2, 1}, left}, {{0, 1}, {2, 2}, right}});
  std::vector<int> middle(2);
  to_local<int>(session, x * 2, {{{0, 1}, {2, 1}, middle}});
  EXPECT_THAT(middle, ElementsAre(4, 10));
  const auto error_for = [&](const std::vector<Block<const int>>& blocks) {
    return error_of([&] { from_local(session, {2, 3}, blocks); });
  };
  EXPECT_THAT(error_for({{{0, 0}, {2, 1}, left}}), HasSubstr("cover 2 of the 6"));
  EXPECT_THAT(error_for({{{0, 1}, {2, 1}, left}, {{0, 1}, {2, 2}, right}}), HasSubstr("overlaps"));
  EXPECT_THAT(error_for({{{0, 2}, {2, 2}, right}}), HasSubstr("does not lie in (2, 3)"));
  EXPECT_THAT(error_for({{{0, 0}, {2, 3}, right}}), HasSubstr("array of 4 elements"));
}

void weigh_rows(OpCall& call) {
  const auto x = call.input<double>(0);
  const auto weights = call.input_object<std::vector<double>>(1);
  auto row = x.begin();
  for (double& total : call.result<double>()) {
    total = std::inner_product(weights.begin(), weights.end(), row, call.parameters[0]);
    row += std::ssize(weights);
  }
}

TEST(UserOps, SeeWholeAxesObjectsAndParameters) {
  register_op("weigh_rows", {weigh_rows, {1}, [](const auto& operands, const auto&) {
                               return TensorType{{operands[0].shape[0]}, DType::float64};
                             }});
  register_op("describe", {[](OpCall& call) {
                             const auto count = static_cast<std::size_t>(call.inputs[0].shape[0]);
                             call.set_result_object(std::string(5000 * count, 'x'));
                           },
                           {},
                           [](const auto&, const auto&) {
                             return TensorType{{}, DType::object};
                           }});
  EXPECT_THAT(error_of([] { register_op("describe", {weigh_rows}); }), HasSubstr("taken"));

  const Session session({.tile = 2, .local_ranks = 3});
  const Tensor x = reshape(arange(15.0), {5, 3});
  const Tensor weights = pin(from_object(std::vector<double>{100, 10, 1}), 2);
  EXPECT_THAT(apply_op("weigh_rows", {x, weights}, {0.5}).to_vector<double>(),
              ElementsAre(12.5, 345.5, 678.5, 1011.5, 1344.5));
  EXPECT_EQ(to_object<std::string>(pin(apply_op("describe", {x}), 1)), std::string(25000, 'x'));
  EXPECT_THAT(error_of([&] { apply_op("weigh_row", {x}); }),
              HasSubstr("did you mean 'weigh_rows'"));
  EXPECT_THAT(error_of([&] {
                apply_op("weigh_rows", {x, ones({4})});
              }),
              HasSubstr("(5, 3) and (4,)"));
  EXPECT_THAT(error_of([&] { to_object<int>(weights); }), HasSubstr("24 bytes"));
  EXPECT_THAT(error_of([&] {
                apply_op("weigh_rows", {astype(x, DType::int8), weights}).to_bytes();
              }),
              HasSubstr("int8, not float64"));
  EXPECT_THAT(error_of([] { register_op("late", {weigh_rows}); }), HasSubstr("before the session"));
}

}  // namespace
}  // namespace tegula
