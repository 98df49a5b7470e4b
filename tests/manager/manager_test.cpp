#include <random>
#include <set>

#include "manager/manager.hpp"
#include "tests/support/checks.hpp"

namespace tegula {
namespace {

using ::testing::ElementsAre;

struct Item {
  bool goes_before(const Item& other) const { return key < other.key; }
  int key = 0;
  std::size_t heap_position = not_in_heap;
};

TEST(IndexedHeap, KeepsItsOrderAsPrioritiesChange) {
  std::mt19937 random(1);
  std::vector<Item> items(200);
  IndexedHeap<Item> heap;
  for (Item& item : items) heap.push(item);
  std::multiset<int> expected;
  for (Item& item : items) {
    item.key = static_cast<int>(random() % 100) - 50;
    heap.update(item);
    if (item.key % 5 == 0) {
      heap.erase(item);
    } else {
      expected.insert(item.key);
    }
  }
  for (const int key : expected) EXPECT_EQ(heap.pop().key, key);
  EXPECT_TRUE(heap.empty());
}

TEST(Messages, ComeBackAsTheyWereSent) {
  const auto large = static_cast<TaskNumber>(std::uint64_t{1} << 50U);
  const Batch batch = decode_batch(encode(Batch{
      {{.number = large, .peer = 3}}, {CopyId{7}}, {{CopyId{8}, 64}}, {-1, 2}, {}, {}, large}));
  EXPECT_EQ(batch.orders.at(0).number, large);
  EXPECT_EQ(batch.orders.at(0).peer, 3);
  EXPECT_EQ(batch.outputs.at(0).bytes, 64);
  EXPECT_THAT(batch.arguments, ElementsAre(-1, 2));
  EXPECT_EQ(batch.cancel_through, large);
  const auto cause = static_cast<Cause>(large);
  const Report report = decode_report(
      encode(Report{{Ticket{4}}, {{cause, 5}}, {{cause, ErrorKind::bad_input, "why"}}}));
  EXPECT_THAT(report.finished, ElementsAre(Ticket{4}));
  EXPECT_EQ(report.faults.at(0).cause, cause);
  EXPECT_EQ(report.faults.at(0).message, "why");
}

Cluster cluster_of(Rank ranks, Rank per_machine) {
  Cluster cluster;
  for (Rank rank = 0; rank < ranks; ++rank)
    cluster.ranks.push_back({rank / per_machine, 1, 1 << 30});
  return cluster;
}

TEST(Placement, DealsMatricesBlockCyclicallyAndTallOnesByRow) {
  const Cluster cluster = cluster_of(4, 4);
  Outbox outbox(4);
  const Directory directory(cluster, outbox);
  const Placement placement(cluster, directory, nullptr);
  const auto owners = [&](const Grid& grid) {
    std::string ranks;
    for (Index tile = 0; tile < grid.tile_count(); ++tile) {
      ranks += std::to_string(placement.owner_of(grid, tile));
    }
    return ranks;
  };
  EXPECT_EQ(owners({{4, 4}, {1, 1}}), "0101232301012323");
  EXPECT_EQ(owners({{6, 9}, {1, 9}}), "012301");
}

TEST(Directory, SendsAPopularTileDownATreeAndOnceToEachMachine) {
  for (const Rank per_machine : {1, 4}) {
    const Cluster cluster = cluster_of(16, per_machine);
    Outbox outbox(16);
    Directory directory(cluster, outbox);
    TileRecord& tile = directory.create(0, 1 << 20);
    for (Rank rank = 0; rank < 32; ++rank) directory.fetch(tile, rank % 16, TaskNumber{1});
    int between_machines = 0;
    outbox.drain([&](Rank rank, const Batch& batch) {
      EXPECT_LE(batch.inputs.size(), per_machine == 1 ? 2U : 5U);
      for (const Order& order : batch.orders) {
        between_machines +=
            order.kind == OrderKind::send && order.peer / per_machine != rank / per_machine;
      }
    });
    EXPECT_EQ(between_machines, 16 / per_machine - 1);
  }
}

struct Nothing {
  static constexpr std::string_view kernel = "nothing";
  Index tag;
  auto fields() { return std::tie(tag); }
};
void run_nothing(const Nothing& /*arguments*/, const KernelCall& /*call*/) {}
const KernelEntry<Nothing, run_nothing> nothing_entry;

const Op tagged_op{"tagged", OpKind::compute, [](TaskBuilder& tasks, Index tile) {
                     Tiles inputs;
                     if (tasks.operand_count() > 0) inputs.push_back(tasks.input(0, tile));
                     return tasks.run(tasks.step().unpacked<Nothing>(), inputs, 8);
                   }};

/// A manager of one rank, whose worker is the test.
class Managers : public ::testing::Test {
 protected:
  std::shared_ptr<Outcome> demand(Index tag, Index tiles, std::optional<ValueId> input = {}) {
    const auto id = static_cast<ValueId>(tag);
    Submission submission;
    submission.values.push_back(
        {id,
         std::make_shared<Step>(Step{&tagged_op, DType::int64, {{tiles}, {1}}, {{tag}}}),
         {},
         false,
         true});
    if (input) submission.values[0].inputs.push_back(*input);
    auto outcome = std::make_shared<Outcome>(std::weak_ptr<Graph>());
    submission.demands.push_back({id, outcome});
    manager.submit(std::move(submission));
    return outcome;
  }

  Batch next_batch() {
    while (manager.can_advance()) manager.advance();
    Batch taken;
    manager.outbox().drain([&](Rank /*rank*/, const Batch& batch) { taken = batch; });
    return taken;
  }

  void finish(const Batch& batch) {
    Report report;
    for (const Order& order : batch.orders) report.finished.push_back(order.ticket);
    manager.receive(0, report);
  }

  Manager manager{cluster_of(1, 1), nullptr, 8};
};

TEST_F(Managers, SendTasksAheadOfTheirInputsButNoFurtherThanTheLookAhead) {
  demand(1, 2);
  const auto second = demand(2, 2, ValueId{1});
  demand(3, 1000000);
  const Batch first = next_batch();
  EXPECT_THAT(first.arguments, ElementsAre(1, 1, 2, 2, 3, 3, 3, 3));
  EXPECT_TRUE(next_batch().orders.empty());
  EXPECT_FALSE(second->settled());
  finish(first);
  EXPECT_TRUE(second->settled());
  EXPECT_EQ(next_batch().orders.size(), 8U);
}

TEST_F(Managers, HoldBackADemandWhoseTasksAnEarlierOneSent) {
  demand(1, 2);
  const Batch batch = next_batch();
  const auto again = std::make_shared<Outcome>(std::weak_ptr<Graph>());
  Submission submission;
  submission.demands.push_back({ValueId{1}, again});
  manager.submit(std::move(submission));
  EXPECT_TRUE(next_batch().orders.empty());
  manager.retire();
  EXPECT_FALSE(again->settled());
  finish(batch);
  manager.retire();
  EXPECT_TRUE(again->settled());
}

TEST_F(Managers, TileWhatIsAwaitedFirstAndRaiseWhatItDependsOn) {
  demand(1, 1);
  demand(2, 1000000);
  Batch first = next_batch();
  first.orders.erase(first.orders.begin());
  finish(first);
  manager.await(*demand(3, 1, ValueId{1}));
  const Batch next = next_batch();
  EXPECT_EQ(next.arguments.at(0), 3);
  EXPECT_GT(next.orders.at(0).importance, next.orders.at(1).importance);
  EXPECT_THAT(next.raises, ElementsAre(TaskNumber{1}));
}

}  // namespace
}  // namespace tegula
