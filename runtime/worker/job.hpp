#pragma once

#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/device.hpp"
#include "manager/indexed_heap.hpp"
#include "task/messages.hpp"
#include "worker/spill_file.hpp"

// A worker's records. They point at each other, and live in arrays that are made once per batch.

namespace tegula {

class DeviceSeries;
struct Job;
struct TileCopy;

/// One input of one job.
struct Use {
  TileCopy* copy = nullptr;
  Job* job = nullptr;
  /// The copy's next use that is not admitted; once admitted, the next that waits for it.
  Use* next = nullptr;
};

enum class Place : std::uint8_t {
  to_come,
  memory,  ///< Or it has failed, and has a `cause` in place of bytes.
  being_written,
  disk,
  being_read,
  device,  ///< There alone, or an admitted job is to make it there.
  being_downloaded,
};

enum class DevicePlace : std::uint8_t {
  none,
  awaits_host,  ///< It is to be uploaded once the host has it.
  to_come,
  there,  ///< What makes it has been enqueued, or it has failed.
};

/// A tile's copy on the rank's device.
struct DeviceCopyRecord {
  std::byte* data = nullptr;
  Index charged = 0;
  Use* waiting = nullptr;
  /// After which its bytes are there. Only the device's queues write it.
  DeviceEvent ready;
  /// Why its upload has failed. The tile itself is sound, and a later reader tries again.
  Cause failure = Cause::none;
};

/// What every tile's record says of the device. The rest lies apart, since each cache line of a
/// record adds to the time of a tiny task on the CPU.
struct DeviceSide {
  DeviceCopyRecord* operator->() const { return record; }
  Index charged() const { return record != nullptr ? record->charged : 0; }
  bool has_bytes() const { return record != nullptr && record->data != nullptr; }

  /// Null while `place` is `none`.
  DeviceCopyRecord* record = nullptr;
  /// The admitted jobs that read or make it there, and its upload or download.
  std::uint32_t pins = 0;
  DevicePlace place = DevicePlace::none;
  bool needs_host_copy = false;
  /// It is being downloaded to make room.
  bool is_leaving = false;
};

/// A tile's position among the idle tiles of a memory, if it is one of them.
using IdlePosition = std::uint32_t;
constexpr IdlePosition not_idle = ~IdlePosition{0};

/// A tile on this rank: on the host, on the device or on both. It fills two cache lines.
struct alignas(64) TileCopy {
  bool is_readable() const { return place == Place::memory || place == Place::being_written; }

  DeviceSide device;
  CopyId id{};
  /// `size` is set from the start, and `data` while it is in memory.
  TileBytes buffer;
  /// Its share of the budget.
  Index charged = 0;
  Cause cause = Cause::none;
  Place place = Place::to_come;
  bool freed = false;
  /// Set once a small tile's bytes have come, which may be before its order.
  bool arrived = false;
  /// Unfinished uses, and those of them that are admitted on the host.
  std::uint32_t readers = 0;
  std::uint32_t pins = 0;
  IdlePosition idle_position = not_idle;
  Use* first_later_use = nullptr;
  Use* last_later_use = nullptr;
  Use* waiting = nullptr;
  /// The admitted job that waits for its bytes to come from another rank.
  Job* receiver = nullptr;
  TaskNumber last_used{};
  /// Null unless it has been spilled.
  std::unique_ptr<SpillSlot> slot;
  IdlePosition device_idle_position = not_idle;
};
static_assert(sizeof(TileCopy) <= 128);

/// Scratch on a device. Its kernels run one after another, so they share it.
struct Workspace {
  Index bytes = 0;
  std::byte* data = nullptr;
  Index users = 0;
};

/// How a job runs on the device: as one kernel, or as a series.
struct DeviceWork {
  const DeviceKernel* kernel = nullptr;
  DeviceSeries* series = nullptr;
  Index scratch = 0;
  Index reserved = 0;
  Workspace* workspace = nullptr;
  /// Why it can run neither there nor on the CPU.
  Cause refusal = Cause::none;
};

/// Those of one plan. An order for a series on the device has its position as the one argument.
using DeviceSeriesList = std::vector<std::shared_ptr<DeviceSeries>>;

struct OpenBatch;

/// An order on its way through a worker: queued, admitted, ready, started, finished.
struct Job {
  bool goes_before(const Job& other) const {
    return order.importance != other.order.importance ? order.importance > other.order.importance
                                                      : order.number < other.order.number;
  }

  Order order;
  OpenBatch* batch = nullptr;
  std::span<Use> uses;
  std::span<TileCopy*> outputs;
  /// The buffers of its inputs and then its outputs, while it runs.
  std::span<TileBytes> buffers;
  WordSpan arguments;
  /// What admitting it added to the memory that is spoken for.
  Index reserved = 0;
  std::uint32_t missing = 0;
  /// Output 0 takes over the buffer of input `order.reuse`.
  bool inherits = false;
  bool is_on_device = false;
  std::size_t heap_position = not_in_heap;
  /// Null unless its order is for a device.
  DeviceWork* device = nullptr;
};

struct OpenBatch {
  Words arguments;
  std::vector<Job> jobs;
  std::vector<Use> uses;
  std::vector<TileCopy*> outputs;
  std::vector<TileBytes> buffers;
  std::size_t unfinished = 0;
  /// If it is a run of a plan, which is reported as one, and what has failed in it.
  std::optional<Ticket> run;
  Cause cause = Cause::none;
  std::vector<DeviceWork> device_work;
  std::shared_ptr<const DeviceSeriesList> series;
  std::list<OpenBatch>::iterator position;
};

/// What came of running a job's kernel.
struct JobResult {
  std::optional<Fault> fault{};
  std::vector<std::byte> object{};
};

/// Whether output 0 can take over the buffer of the input that the order names.
bool can_inherit(const Job& job);

/// The exception that is being handled, which came from the job's kernel.
Fault current_fault(const Job& job);

/// Runs the kernel of a job that `Worker::start_next` gave. Needs no lock, and never throws.
JobResult run_kernel(const Job& job);

}  // namespace tegula
