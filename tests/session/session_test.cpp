#include <atomic>
#include <fstream>
#include <mutex>
#include <thread>

#include <tegula/tegula.hpp>

#include "base/sizes.hpp"
#include "graph/build.hpp"
#include "session/machine.hpp"
#include "session/progress_bar.hpp"
#include "session/shares.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_op.hpp"
#include "transport/send_window.hpp"

namespace tegula {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using testing::error_of;
using testing::fail_at;
using ::testing::HasSubstr;

class Sessions : public ::testing::Test {
 protected:
  void SetUp() override { testing::register_test_ops(); }

  /// An effect that notes `mark` when it commits.
  void add_marked_effect(Tensor work, char mark) {
    struct Mark final : Effect {
      Mark(std::string& log, char letter) : log_(log), letter_(letter) {}
      void commit() override { log_ += letter_; }
      std::string& log_;
      char letter_;
    };
    add_effect(keep(std::move(work)), std::make_unique<Mark>(committed, mark));
  }

  static void wait_until_a_kernel_is_at_the_gate() {
    while (testing::kernels_at_gate() == 0) std::this_thread::yield();
  }

  std::string committed;
};

TEST_F(Sessions, GiveTheSameBitsOnAnyRanksThreadsAndBudget) {
  const auto compute = [](Options options) {
    options.tile = 24;
    const Session session(options);
    const Tensor a = normal({100, 90}, {.seed = 1});
    const Tensor gram = matmul(a.T(), a);
    return (matmul(gram, gram + 1) / sum(gram * gram)).to_bytes();
  };
  const auto expected = compute({.threads = 1});
  EXPECT_EQ(compute({.threads = 4}), expected);
  EXPECT_EQ(compute({.threads = 2, .local_ranks = 3}), expected);
  EXPECT_EQ(compute({.threads = 2, .memory = 48 * kibibyte, .local_ranks = 2}), expected);
}

TEST_F(Sessions, NameTheOpTileAndRankOfAFailureAndStayUsable) {
  const Session session({.threads = 2, .tile = 2, .local_ranks = 3});
  const Tensor x = pin(reshape(arange(16.0), {4, 4}), 2);
  const Tensor y = fail_at(retile(x, {2, 2}), 11);
  const auto names_all =
      AllOf(HasSubstr("fail_at: bad element"), HasSubstr("tile (1, 1) on rank "));
  EXPECT_THAT(error_of([&] { sum(y).item(); }), names_all);
  EXPECT_EQ(sum(x).item<double>(), 120);
  EXPECT_THAT(error_of([&] { (y + 1).to_bytes(); }), names_all);
  synchronize();
}

TEST_F(Sessions, ReportAFailureThatNobodyWaitedForAndDropLaterEffects) {
  Session session({.tile = 2, .local_ranks = 2});
  add_marked_effect(ones({5}), 'a');
  const Tensor unread = fail_at(arange(6.0), 3);
  add_marked_effect(ones({5}), 'b');
  EXPECT_THAT(error_of(synchronize), HasSubstr("bad element"));
  add_marked_effect(ones({5}), 'c');
  add_marked_effect(unread, 'd');
  EXPECT_THAT(error_of([&] { session.finish(); }), HasSubstr("bad element"));
  EXPECT_EQ(committed, "ac");
}

TEST_F(Sessions, CommitEffectsInProgramOrderAndFinishThemAtTheEnd) {
  Session session({.threads = 3, .tile = 2});
  add_marked_effect(testing::behind_gate(ones({2})), 'a');
  add_marked_effect(ones({2}), 'b');
  EXPECT_EQ(sum(ones({8})).item<double>(), 8);
  EXPECT_EQ(committed, "");
  testing::open_gate();
  session.finish();
  EXPECT_EQ(committed, "ab");
}

TEST_F(Sessions, ReturnFuturesAtOnceAndKeepThemPastTheEnd) {
  Session session({.threads = 1});
  auto future = testing::behind_gate(array({1.0, 2.0})).to_vector_async<double>();
  wait_until_a_kernel_is_at_the_gate();
  EXPECT_FALSE(future.ready());
  testing::open_gate();
  session.finish();
  EXPECT_TRUE(future.ready());
  EXPECT_THAT(future.get(), ElementsAre(1, 2));
}

TEST_F(Sessions, CancelWorkThatHasNotStarted) {
  const Session session({.threads = 1, .tile = 1});
  const Tensor slow = testing::behind_gate(ones({200000}));
  add_marked_effect(slow, 'a');
  wait_until_a_kernel_is_at_the_gate();
  std::thread opener(testing::open_gate);
  cancel();
  opener.join();
  EXPECT_LT(testing::kernels_at_gate(), 200000);
  EXPECT_THAT(error_of([&] { sum(slow).item(); }), HasSubstr("cancelled"));
  EXPECT_EQ(sum(ones({3})).item<double>(), 3);
  EXPECT_EQ(committed, "");
}

TEST_F(Sessions, NeverComputeADeadValue) {
  Session session({.tile = 2});
  fail_at(arange(6.0), 3);
  EXPECT_EQ(session.finish().tasks, 0);
}

TEST_F(Sessions, RunALongLoopInBoundedMemory) {
  Session session({.threads = 1, .memory = mebibyte, .spill_dir = "none", .local_ranks = 2});
  Tensor x = keep(zeros({64, 64}));
  const Tensor identity = eye(64);
  for (int i = 0; i < 3000; ++i) x = matmul(x, identity) + 1;
  EXPECT_EQ(max(x).item<double>(), 3000);
}

TEST_F(Sessions, ServeThreadsThatTakeTurnsAndWaitTogether) {
  const Session session({.threads = 2, .tile = 4, .local_ranks = 2});
  std::atomic<int> right = 0;
  std::mutex turn;
  const auto count = [&](double value) {
    for (int i = 0; i < 20; ++i) {
      std::unique_lock lock(turn);
      auto total = sum(full({9, 3}, value) + i).to_vector_async<double>();
      lock.unlock();
      right += total.get()[0] == 27 * (value + i);
    }
  };
  std::thread other(count, 1);
  count(2);
  other.join();
  EXPECT_EQ(right, 40);
}

TEST_F(Sessions, RefuseTensorsOutsideTheirSession) {
  EXPECT_THAT(error_of([] { ones({2}); }), HasSubstr("no session"));
  Tensor survivor;
  EXPECT_THAT(error_of([&] { survivor.shape(); }), HasSubstr("holds no value"));
  {
    const Session session;
    survivor = keep(ones({2}));
    EXPECT_THAT(error_of([] { Session second; }), HasSubstr("running already"));
  }
  const Session next;
  EXPECT_THAT(error_of([&] { survivor.to_bytes(); }), HasSubstr("session has ended"));
}

TEST_F(Sessions, CheckTypesAndSizesOfReads) {
  const Session session;
  EXPECT_THAT(error_of([] { ones({2}).to_vector<float>(); }), HasSubstr("float64, not float32"));
  EXPECT_THAT(error_of([] { ones({2}).item<double>(); }), HasSubstr("(2,)"));
  EXPECT_THAT(error_of([] { from_vector<int>({1, 2, 3}, {2, 2}); }), HasSubstr("but 3 were given"));
  EXPECT_THAT(from_vector<bool>({true, false}, {2}).to_vector<bool>(), ElementsAre(true, false));
  EXPECT_TRUE(from_vector<float>({}, {0, 3}).to_vector<float>().empty());
}

TEST_F(Sessions, RunGivesTheStatusOfTheErrorAndKeepsEarlierEffects) {
  EXPECT_EQ(run(0, nullptr, [] {}), 0);
  EXPECT_EQ(run(0, nullptr, [] { fail_at(ones({1}), 1).to_bytes(); }), 1);
  EXPECT_EQ(run(0, nullptr, [] {}, {.threads = 0}), 2);
  const auto mistaken = [this] {
    add_marked_effect(ones({2}), 'a');
    matmul(ones({2, 3}), ones({2, 3}));
  };
  EXPECT_EQ(run(0, nullptr, mistaken), 2);
  EXPECT_EQ(committed, "a");
}

TEST(Machines, AreSharedAmongTheirRanks) {
  const Words all{0, 1, 2, 3, 4, 5, 6, 7};
  const Words one{3};
  const Cluster cluster = share_machines({{"", "a", all, 16 * gibibyte, 0, 0, 0, ""},
                                          {"", "b", one, 8 * gibibyte, 0, 0, 0, ""},
                                          {"", "a", all, 16 * gibibyte, 0, 0, 0, ""},
                                          {"", "c", all, 8 * gibibyte, 64, 64 * mebibyte, 0, ""}});
  EXPECT_EQ(cluster[0].machine, cluster[2].machine);
  EXPECT_NE(cluster[0].machine, cluster[1].machine);
  EXPECT_EQ(cluster[0].threads, 4);
  EXPECT_EQ(cluster[0].budget, 6 * gibibyte - 16 * mebibyte);
  EXPECT_EQ(cluster[1].threads, 1);
  EXPECT_EQ(cluster[1].budget, 6 * gibibyte);
  EXPECT_EQ(cluster[3].threads, 4);
}

TEST(Machines, GiveEachRankCoresOfItsOwnWhereThereAreEnough) {
  const Words all{0, 2, 4, 6, 1, 3, 5, 7};
  const Words socket{0, 2, 4, 6};
  const auto rank = [](std::string_view host, const Words& cores, Index threads = 0) {
    return RankProfile{"", host, cores, 16 * gibibyte, threads, 0, 0, ""};
  };
  const auto divide = [](const std::vector<RankProfile>& profiles) {
    return divide_cores(profiles, share_machines(profiles));
  };
  using Shares = std::vector<Words>;
  EXPECT_EQ(divide({rank("a", all), rank("b", all), rank("a", all), rank("a", all)}),
            (Shares{{0, 2}, all, {4, 6, 1}, {3, 5, 7}}));
  EXPECT_EQ(divide({rank("a", all, 7), rank("a", all, 1)}), (Shares{{0, 2, 4, 6, 1, 3, 5}, {7}}));
  EXPECT_EQ(divide({rank("a", all, 4), rank("a", socket, 4)}), (Shares{{1, 3, 5, 7}, socket}));
  EXPECT_EQ(divide({rank("a", socket, 3), rank("a", socket, 3)}), (Shares{socket, socket}));
}

TEST(Machines, ObeyTheTightestQuotaOfProcessorTime) {
  const testing::TemporaryFolder root;
  std::filesystem::create_directories(root / "proc/self");
  std::filesystem::create_directories(root / "sys/fs/cgroup/job/step");
  std::filesystem::create_directories(root / "sys/fs/cgroup/cpu/old");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/cpu/old/cpu.cfs_quota_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/old/cpu.cfs_period_us", "50000\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  EXPECT_EQ(core_allowance(root.path()), 3);
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/old\n");
  EXPECT_EQ(core_allowance(root.path()), 2);
  root.write("proc/self/cgroup", "5:cpuset:/old\n");
  EXPECT_EQ(core_allowance(root.path()), 0);
}

TEST(SendWindows, FillAFastLinkAndKeepASlowOnesQueueShort) {
  // Sends 20,000 pieces down a link with 4 ms of handshake. Gives the last one's time, and the
  // share of all time for which the link was busy.
  const auto simulate = [](double bytes_per_second) {
    constexpr Index piece = SendWindow::piece_bytes;
    constexpr int pieces = 20000;
    const double each = piece / bytes_per_second;
    SendWindow window;
    std::deque<std::pair<double, double>> under_way;
    double now = 0;
    double free_at = 0;
    double took = 0;
    for (int i = 0; i < pieces; ++i) {
      for (; window.has_room(); window.start(piece)) {
        free_at = std::max(free_at, now + 4e-3) + each;
        under_way.emplace_back(now, free_at);
      }
      now = under_way.front().second;
      took = now - under_way.front().first;
      under_way.pop_front();
      window.finish(piece, std::chrono::microseconds(static_cast<Index>(took * 1e6)), true);
    }
    return std::pair(took, pieces * each / now);
  };
  for (const double bytes_per_second : {125e6, 12.5e9}) {
    const auto [wait, use] = simulate(bytes_per_second);
    EXPECT_LT(wait, 0.03);
    EXPECT_GT(use, 0.9);
  }
}

TEST_F(Sessions, WriteTheirRecordsWhereTheyStartedThoughTheFolderChanges) {
  const testing::TemporaryFolder start;
  const testing::TemporaryFolder later;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(start.path());
  {
    const Session session({.threads = 1, .stats = "stats.json", .trace = "trace.json"});
    std::filesystem::current_path(later.path());
  }
  std::filesystem::current_path(before);
  EXPECT_TRUE(std::filesystem::exists(start / "stats.json"));
  EXPECT_TRUE(std::filesystem::exists(start / "trace.json"));
  EXPECT_TRUE(std::filesystem::is_empty(later.path()));
}

TEST(Machines, ObeyTheTightestCgroupOrSlurmLimit) {
  const testing::TemporaryFolder root;
  std::filesystem::create_directories(root / "proc/self");
  std::filesystem::create_directories(root / "sys/fs/cgroup/job/step");
  std::filesystem::create_directories(root / "sys/fs/cgroup/memory/old");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("sys/fs/cgroup/job/memory.max", "300000000\n");
  root.write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "200000000\n");
  root.write("proc/self/cgroup", "0::/job/step\n");
  EXPECT_EQ(usable_memory(root.path()), 300000000);
  root.write("proc/self/cgroup", "5:cpu:/other\n4:memory:/old\n");
  EXPECT_EQ(usable_memory(root.path()), 200000000);
  setenv("SLURM_MEM_PER_NODE", "100", 1);
  EXPECT_EQ(usable_memory(root.path()), 100 * mebibyte);
  unsetenv("SLURM_MEM_PER_NODE");
}

TEST(ProgressBars, ShowTheFractionTheTimeAndTheOp) {
  EXPECT_EQ(describe_progress({0.25, 1200, "matmul"}, 3.2),
            "[#####---------------]  25%  3 s  1200 tasks  matmul");
}

}  // namespace
}  // namespace tegula
