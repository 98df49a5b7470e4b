#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <tegula/enums.hpp>

#include "base/ids.hpp"
#include "base/words.hpp"

// What the manager and the workers tell each other. All of it is plain data in flat arrays.

namespace tegula {

/// Where the manager keeps a task until it is reported.
enum class Ticket : std::uint32_t {};

/// Why a tile has no contents. It flows to every task that needs the tile.
enum class Cause : std::uint64_t { none, cancelled, first_fault };

/// A tile of at most this size is sent without asking its receiver first.
constexpr Index small_tile_bytes = 2048;

/// About what the records of one tile take, on its worker and on the manager. With small tiles they
/// outweigh the elements, so they count towards the budget.
constexpr Index worker_record_bytes = 320;
constexpr Index manager_record_bytes = 512;

enum class OrderKind : std::uint8_t {
  run,      ///< Run a kernel.
  send,     ///< Send the one input to `peer`, where it is the copy named by the one argument.
  receive,  ///< Take the one output from `peer`.
};

/// Its inputs, outputs and arguments follow those of the order before it in the batch's arrays.
struct Order {
  TaskNumber number{};
  Index scratch = 0;
  /// The tiling rule's estimate, for profiles and the planner.
  Index flops = 0;
  Ticket ticket{};
  std::int32_t importance = 0;
  std::uint32_t input_count = 0;
  std::uint32_t output_count = 0;
  std::uint32_t argument_count = 0;
  std::int32_t reuse = -1;
  Rank peer = no_rank;
  KernelId kernel{};
  OrderKind kind = OrderKind::run;
  /// The output, or the tile that travels, is an object: its size is an estimate.
  bool is_object = false;
  /// It falls to the CPU if the device has no such kernel.
  DeviceKind device = DeviceKind::cpu;
  std::array<std::uint8_t, 7> padding{};
};

struct NewCopy {
  CopyId id;
  Index bytes;
};

/// From the manager to one worker.
struct Batch {
  std::vector<Order> orders;
  std::vector<CopyId> inputs;
  std::vector<NewCopy> outputs;
  Words arguments;
  /// Copies that no later order reads.
  std::vector<CopyId> frees;
  /// Tasks on which the program now waits.
  std::vector<TaskNumber> raises;
  /// Tasks up to this number are not to start.
  TaskNumber cancel_through{};

  /// Keeps the arrays' memory for the next batch.
  void clear();
};

/// What `raises` adds to a task's importance.
constexpr std::int32_t awaited_importance = 1 << 28;

struct Fault {
  Cause cause{};
  ErrorKind kind = ErrorKind::failed;
  std::string message;
  /// Where it arose, if in a task.
  TaskNumber task{};
};

struct FailedTask {
  Cause cause;
  std::uint64_t ticket;
};

/// From a worker to the manager.
struct Report {
  std::vector<Ticket> finished;
  std::vector<FailedTask> failed;
  /// The causes that arose on this rank.
  std::vector<Fault> faults;

  std::size_t size() const { return finished.size() + failed.size() + faults.size(); }
};

/// A message's first word.
enum class Channel : Word {
  batch,
  report,
  peer,
  plan,
  launch,
  runs_done,
  collective,
  leaving,
  stop,
  farewell,
  heartbeat,
  trace
};

Words encode(const Batch& batch);
Words encode(const Report& report);
Batch decode_batch(WordSpan message);
Report decode_report(WordSpan message);

}  // namespace tegula
