#include <cmath>
#include <fstream>
#include <sstream>

#include <tegula/profile.hpp>
#include <tegula/tegula.hpp>

#include "session/report/critical_path.hpp"
#include "session/report/report_file.hpp"
#include "session/report/timeline.hpp"
#include "session/stalls/deadline.hpp"
#include "session/stalls/heartbeats.hpp"
#include "session/trace/collector.hpp"
#include "session/trace/trace_file.hpp"
#include "tests/support/checks.hpp"

namespace tegula::watching {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr Nanoseconds microsecond = 1000;
constexpr Nanoseconds second = 1'000'000'000;

TEST(Clocks, AnOffsetAndADriftAreFoundThoughMostRoundsAreSlowAndLopsided) {
  // It booted a day earlier, and gains 50 µs a second.
  const auto other_clock = [](Nanoseconds time) { return 86'400 * second + time + time / 20'000; };
  constexpr Nanoseconds rounds = 4000;
  ClockReadings readings;
  for (Nanoseconds round = 0; round <= rounds; ++round) {
    const Nanoseconds sent = 10 * second * round;
    const Nanoseconds there = sent + (round % 100 == 0 ? 20 : 4000) * microsecond;
    readings.add_trip(sent, other_clock(there), there + 30 * microsecond, true);
  }
  EXPECT_LE(readings.rounds().size(), 256U);
  const ClockOffset offset(readings);
  for (Nanoseconds time = 0; time < 10 * second * rounds; time += 77 * second) {
    EXPECT_LE(std::abs(offset.aligned(other_clock(time)) - time), 25 * microsecond) << time;
  }
}

TEST(Clocks, RanksOfOneHostAreNotShifted) {
  ClockReadings readings;
  readings.add_trip(100, 5000, 5100, true);
  EXPECT_EQ(ClockOffset(readings).aligned(7000), 7000);
}

/// Tells a collector of made-up tasks, which are numbered from 1.
class MadeUpRun {
 public:
  MadeUpRun(std::size_t ranks, Index most_events)
      : collector_(std::vector<RankRecording>(ranks), most_events) {}

  void task(Rank rank, Nanoseconds start, Nanoseconds length, std::initializer_list<int> after) {
    last_ = successor(last_);
    std::vector<TaskNumber> producers;
    for (const int number : after) producers.push_back(static_cast<TaskNumber>(number));
    collector_.placed({last_, rank, step_, 0, producers});
    const Event event{.start = start, .end = start + length, .number = last_, .amount = 3};
    collector_.add(rank, {&event, 1});
  }
  Recording finish() { return collector_.finish(); }

 private:
  Collector collector_;
  Step step_{&op_at(OpId{}), DType::float64, Grid()};
  TaskNumber last_{};
};

TEST(CriticalPath, IsTheChainThatTakesLongestAndNotTheOneWithMostTasks) {
  MadeUpRun run(2, 100);
  run.task(0, 0, 10, {});
  run.task(0, 10, 5, {1});
  run.task(0, 15, 5, {2});
  run.task(1, 12, 11, {1});
  run.task(0, 30, 1, {3, 4});
  run.task(1, 40, 20, {});
  const Recording recording = run.finish();
  std::vector<Index> numbers;
  for (const PathStep& step : find_critical_path(recording)) {
    numbers.push_back(static_cast<Index>(step.task->number));
  }
  EXPECT_THAT(numbers, ElementsAre(1, 4, 5));
}

TEST(Collector, MergesWhatItCannotKeepAndLosesNoTime) {
  MadeUpRun run(2, 1000);
  for (Index i = 0; i < 200'000; ++i) run.task(static_cast<Rank>(i % 2), i * 50'000, 700, {});
  const Recording recording = run.finish();
  EXPECT_EQ(recording.kept_events(), 1000);
  EXPECT_EQ(recording.tasks.size(), 1000U);
  EXPECT_EQ(recording.merged_events(), 199'000);
  EXPECT_LE(recording.ranks[0].merged.size(), 1024U);

  Total drawn;
  for (const std::vector<Box>& boxes : lay_out_timelines(recording, 300)) {
    EXPECT_LE(boxes.size(), 150U);
    for (const Box& box : boxes) drawn.add(box.total);
  }
  EXPECT_EQ(drawn.count, 200'000);
  EXPECT_EQ(drawn.time, 140'000'000);
  EXPECT_EQ(drawn.amount, 600'000);

  const testing::TemporaryFolder folder;
  write_trace(folder / "trace", recording);
  write_report(folder / "report", recording);
  std::stringstream both;
  both << std::ifstream(folder / "trace").rdbuf() << std::ifstream(folder / "report").rdbuf();
  EXPECT_THAT(both.str(), HasSubstr(R"("merged_events":199000)"));
  EXPECT_THAT(both.str(), HasSubstr(R"("mergedEvents":199000)"));
}

/// Ranks with heartbeats under a made-up clock, whose links can be cut.
class Beating : public ::testing::Test {
 protected:
  static constexpr Seconds timeout{20};

  void start(Rank ranks) {
    world_ = make_local_world(ranks);
    for (Rank rank = 0; rank < ranks; ++rank) {
      ranks_.emplace_back(links_.emplace_back(*this, rank), rank, ranks, timeout);
    }
  }

  /// The first stall that a rank would report within `time`.
  std::optional<Stall> pass(Seconds time) {
    const Seconds step = ranks_[0].interval();
    for (; time >= step; time -= step) {
      if (auto stall = beat(step)) return stall;
      poll();
    }
    return std::nullopt;
  }

  std::optional<Stall> beat(Seconds elapsed) {
    for (Rank rank = 0; rank < std::ssize(ranks_); ++rank) {
      if (rank == stopped_) continue;
      if (auto stall = at(rank).beat(elapsed)) return stall;
    }
    return std::nullopt;
  }

  void poll() {
    for (int hop = 0; hop < 2; ++hop) {
      for (Rank rank = 0; rank < std::ssize(ranks_); ++rank) {
        Arrivals arrivals;
        if (rank != stopped_) at(rank).poll(arrivals);
        delivered_ += std::ssize(arrivals.messages);
      }
    }
  }

  Heartbeats& at(Rank rank) { return ranks_[static_cast<std::size_t>(rank)]; }

  Rank stopped_ = no_rank;
  std::pair<Rank, Rank> cut_{no_rank, no_rank};
  Index sent_ = 0;
  Index delivered_ = 0;

 private:
  struct Link final : Transport {
    Link(Beating& owner, Rank own) : test(owner), rank(own) {}

    void send(Rank to, Words message) override {
      ++test.sent_;
      if (std::pair{std::min(rank, to), std::max(rank, to)} == test.cut_) return;
      test.world_->transport(rank).send(to, std::move(message));
    }
    void send_tile(Rank to, TileBytes bytes, void* token) override {
      test.world_->transport(rank).send_tile(to, bytes, token);
    }
    void receive_tile(Rank from, TileBytes bytes, void* token) override {
      test.world_->transport(rank).receive_tile(from, bytes, token);
    }
    void poll(Arrivals& arrivals) override { test.world_->transport(rank).poll(arrivals); }
    bool busy() const override { return false; }

    Beating& test;
    Rank rank;
  };

  std::unique_ptr<World> world_;
  std::deque<Link> links_;
  std::deque<Heartbeats> ranks_;
};

TEST_F(Beating, AThousandIdleRanksCostTwoMessagesEachABeatAndWakeNobody) {
  start(1024);
  EXPECT_FALSE(pass(2 * timeout));
  EXPECT_LE(sent_, 2 * 1023 * 40);
  EXPECT_EQ(delivered_, 0);
}

TEST_F(Beating, AStoppedRankIsNamedWithinTheTimeoutButNotLongBefore) {
  start(4);
  pass(timeout);
  stopped_ = 2;
  EXPECT_FALSE(pass(0.8 * timeout));
  const Stall stall = pass(0.2 * timeout).value();
  EXPECT_EQ(std::pair(stall.silent, stall.witness), std::pair(2, 0));
}

TEST_F(Beating, OnlyRankOneSpeaksOfASilentRankZeroAtFirst) {
  start(4);
  pass(timeout);
  stopped_ = 0;
  const Stall stall = pass(timeout).value();
  EXPECT_EQ(std::pair(stall.silent, stall.witness), std::pair(0, 1));
  EXPECT_FALSE(at(2).beat(at(2).interval()) || at(3).beat(at(3).interval()));
}

TEST_F(Beating, ACutBetweenTwoWorkersShowsOnceTheyTrade) {
  start(4);
  cut_ = {2, 3};
  EXPECT_FALSE(pass(2 * timeout));
  at(3).send(2, packed(Channel::peer));
  const Stall stall = pass(timeout).value();
  EXPECT_EQ(std::pair(stall.silent, stall.witness), std::pair(2, 3));
}

TEST_F(Beating, TilesThatArriveShowLifeWhileAProbeQueuesBehindThem) {
  start(2);
  cut_ = {0, 1};
  std::byte from{};
  std::byte to{};
  for (int tile = 0; tile < 10; ++tile) {
    at(0).send_tile(1, {&from, 1}, &from);
    at(1).receive_tile(0, {&to, 1}, &to);
    EXPECT_FALSE(pass(timeout / 2));
  }
}

TEST_F(Beating, SuspendingEveryRankIsNoStall) {
  start(3);
  beat(at(0).interval());
  EXPECT_FALSE(beat(100 * timeout));
  EXPECT_FALSE(pass(timeout));
}

TEST_F(Beating, NothingIsOnItsWayOnceAllAreReleased) {
  start(3);
  at(1).send(2, packed(Channel::peer));
  beat(at(0).interval());
  EXPECT_FALSE(at(1).wind_down());
  poll();
  EXPECT_TRUE(at(0).wind_down() && at(1).wind_down() && at(2).wind_down());
  at(0).release_all();
  EXPECT_FALSE(at(0).is_released() || at(1).is_released());
  poll();
  EXPECT_TRUE(at(0).is_released() && at(1).is_released() && at(2).is_released());
  sent_ = 0;
  EXPECT_FALSE(pass(2 * timeout));
  EXPECT_EQ(sent_, 0);
}

TEST(Deadline, EndsTheProcessOnlyIfItIsMissed) {
  { const Deadline met(Seconds(1000), ""); }
  const auto miss = [] {
    const Deadline missed(Seconds(0.01), "too late");
    std::this_thread::sleep_for(Seconds(1000));
  };
  EXPECT_EXIT(miss(), ::testing::ExitedWithCode(1), "too late");
}

OpProfile op_in(const Profile& profile, const std::string& name) {
  for (const OpProfile& op : profile.ops) {
    if (op.op == name) return op;
  }
  return {};
}

TEST(Profile, CountsTheFlopsOfItsOwnProductsOnAllRanks) {
  const testing::TemporaryFolder folder;
  for (const auto& trace : {std::optional<std::string>(), std::optional(folder / "trace")}) {
    const Session session({.threads = 2, .tile = 16, .local_ranks = 3, .trace = trace});
    const Tensor a = uniform({64, 64});
    const Tensor earlier = matmul(a, a);
    Profile inner;
    const Profile outer = profile([&] {
      const Tensor held = matmul(earlier, a);
      inner = profile([&] { return matmul(a, earlier); });
    });
    constexpr double product_flops = 2.0 * 64 * 64 * 64;
    EXPECT_EQ(op_in(inner, "matmul").flops, product_flops);
    EXPECT_EQ(op_in(inner, "matmul").tasks, 4 * 4 * 4);
    EXPECT_EQ(op_in(outer, "matmul").flops, 2 * product_flops);
    EXPECT_GT(op_in(inner, "matmul").seconds, 0);
    EXPECT_GT(outer.seconds, inner.seconds);
  }
}

TEST(Profile, PassesAnErrorOnAndLeavesTheSessionUsable) {
  EXPECT_THAT(testing::error_of([] { profile([] {}); }), HasSubstr("no session is running"));
  const Session session({.tile = 2, .local_ranks = 2});
  const auto misfit = [] { return matmul(ones({2, 3}), ones({2, 3})); };
  EXPECT_THAT(testing::error_of([&] { profile(misfit); }), HasSubstr("matmul"));
  EXPECT_TRUE(profile([] {}).ops.empty());
}

TEST(Profile, ShowsAsATable) {
  EXPECT_EQ(to_string(Profile{2.5, {{"matmul", 64, 3, 120e9}, {"read", 1, 1, 0}}}),
            "op         tasks     seconds  share  GFLOP/s\n"
            "matmul        64    3.000000  75.0%    40.00\n"
            "read           1    1.000000  25.0%        -\n"
            "total         65    4.000000 100.0%    30.00\n"
            "2.500000 s on the wall clock");
}

}  // namespace
}  // namespace tegula::watching
