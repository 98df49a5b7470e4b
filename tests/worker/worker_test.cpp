#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "base/sizes.hpp"
#include "tests/support/checks.hpp"
#include "worker/worker.hpp"

namespace tegula {
namespace {

using testing::error_of;
using ::testing::HasSubstr;

/// Appends a task that makes the copy `number` of `bytes`, from `input` if that is not 0.
void add_task(Batch& batch, std::uint64_t number, Index bytes, std::uint64_t input = 0,
              int importance = 0) {
  batch.orders.push_back({.number = TaskNumber{number},
                          .importance = importance,
                          .input_count = input > 0 ? 1U : 0U,
                          .output_count = 1,
                          .reuse = input > 0 ? 0 : -1});
  if (input > 0) batch.inputs.push_back(CopyId{input});
  batch.outputs.push_back({CopyId{number}, bytes});
}

std::string run_all(Worker& worker) {
  std::string order;
  while (Job* job = worker.start_next()) {
    order += std::to_string(static_cast<int>(job->order.number));
    worker.finish(*job, {});
    worker.check_invariants();
  }
  return order;
}

TEST(Workers, RunReadyTasksByImportanceAndThenByAge) {
  Worker worker({.budget = mebibyte});
  Batch batch;
  add_task(batch, 1, 8);
  add_task(batch, 2, 8);
  add_task(batch, 3, 8, 2, 5);
  add_task(batch, 4, 8, 0, 1);
  add_task(batch, 5, 8);
  add_task(batch, 6, 8);
  batch.raises = {TaskNumber{6}};
  worker.receive(batch);
  EXPECT_EQ(run_all(worker), "641235");
  EXPECT_EQ(worker.instructions().report.finished.size(), 6U);
}

TEST(Workers, KeepRoomForTheOldestTaskWhateverTheImportance) {
  Worker worker({.threads = 4, .budget = 1000});
  Batch batch;
  add_task(batch, 1, 600);
  add_task(batch, 2, 600, 0, 9);
  batch.frees = {CopyId{1}};
  worker.receive(batch);
  EXPECT_EQ(run_all(worker), "12");
  EXPECT_EQ(worker.counts().peak_bytes, 600);
}

TEST(Workers, ReuseABufferOnlyAtItsLastRead) {
  for (const bool is_last_read : {true, false}) {
    Worker worker({.budget = mebibyte});
    Batch batch;
    add_task(batch, 1, 600);
    add_task(batch, 2, 600, 1);
    if (is_last_read) batch.frees = {CopyId{1}};
    worker.receive(batch);
    run_all(worker);
    EXPECT_EQ(worker.counts().peak_bytes, is_last_read ? 600 : 1200);
  }
}

TEST(Workers, TryAFullDiskOnceForAllQueuedTasksAndAgainForLaterOnes) {
  Worker worker({.budget = 1000, .may_spill = true});
  const auto writes_for = [&worker](std::uint64_t first, std::uint64_t last) {
    Batch batch;
    for (std::uint64_t number = first; number <= last; ++number) add_task(batch, number, 600);
    worker.receive(batch);
    int writes = 0;
    for (run_all(worker); !worker.instructions().disk.empty(); run_all(worker)) {
      for (const DiskRequest& request : std::exchange(worker.instructions().disk, {})) {
        ++writes;
        worker.disk_done({request.copy, request.slot, "the disk is full"});
      }
    }
    return writes;
  };
  EXPECT_EQ(writes_for(1, 9), 1);
  const Report& report = worker.instructions().report;
  ASSERT_EQ(report.failed.size(), 8U);
  EXPECT_THAT(report.faults.back().message, HasSubstr("the disk is full"));
  EXPECT_EQ(writes_for(10, 12), 1);
}

TEST(Workers, FailATaskThatCanNeverFitAndThoseThatNeedIt) {
  Worker worker({.budget = 1000});
  Batch batch;
  add_task(batch, 1, 5000);
  add_task(batch, 2, 8, 1);
  add_task(batch, 3, 8);
  worker.receive(batch);
  EXPECT_EQ(run_all(worker), "3");
  const Report& report = worker.instructions().report;
  EXPECT_EQ(report.failed.size(), 2U);
  ASSERT_EQ(report.faults.size(), 1U);
  EXPECT_THAT(report.faults[0].message, HasSubstr("5000 bytes"));
}

class SpillFiles : public ::testing::Test {
 protected:
  SpillFiles() { std::fill_n(tile.data, tile.size, std::byte{7}); }
  ~SpillFiles() override { pool.release(tile); }

  /// The file has no name, so only its own process can reach it.
  std::filesystem::path open_file() const {
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
      std::error_code gone;
      const std::string target = std::filesystem::read_symlink(entry, gone);
      if (target.starts_with(folder.path().string())) return entry;
    }
    return {};
  }

  testing::TemporaryFolder folder;
  SpillFile file{folder.path()};
  BufferPool pool{gibibyte, nullptr};
  TileBytes tile = pool.allocate(200000);
};

TEST_F(SpillFiles, GiveBackWhatWasWrittenAndReuseTheirSpace) {
  const SpillSlot first = file.write(tile, true);
  const SpillSlot second = file.write(tile, true);
  tile.data[199999] = std::byte{0};
  file.read(second, tile.data);
  EXPECT_EQ(tile.data[199999], std::byte{7});
  file.discard(second);
  file.discard(first);
  const TileBytes larger = pool.allocate(400000);
  EXPECT_EQ(file.write(larger, true).offset, 0);
  pool.release(larger);
}

TEST_F(SpillFiles, ArePrivateAndNoticeDamage) {
  const SpillSlot slot = file.write(tile, false);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(open_file()).permissions(),
            perms::owner_read | perms::owner_write);
  std::fstream(open_file(), std::ios::in | std::ios::out).seekp(1000).put('x');
  EXPECT_THAT(error_of([&] { file.read(slot, tile.data); }), HasSubstr("damaged"));
}

TEST_F(SpillFiles, NameTheirFolderWhenItIsFull) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{100000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::string error = error_of([&] { file.write(tile, false); });
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(error, HasSubstr("cannot spill to " + folder.path().string()));
}

}  // namespace
}  // namespace tegula
