#pragma once

#include <utility>
#include <vector>

#include "task/plans.hpp"
#include "worker/job.hpp"

namespace tegula {

/// A tile's raw bytes on their way. Between two ranks, sends and receives pair up in order.
struct Shipment {
  Rank peer;
  TileBytes bytes;
  /// To be given to `Worker::shipped` when it is done.
  Job* job;
};

struct DiskRequest {
  enum class Kind : std::uint8_t { write, read, discard };
  Kind kind;
  /// To be given to `Worker::disk_done`. Null for `discard`, which needs no answer.
  TileCopy* copy;
  TileBytes bytes;
  SpillSlot slot;
};

/// What came of a `DiskRequest`.
struct DiskResult {
  TileCopy* copy;
  SpillSlot slot;
  std::string error;
};

DiskResult serve(SpillFile& file, const DiskRequest& request);

/// For a device's queues, which take them in order.
struct DeviceRequest {
  enum class Kind : std::uint8_t { run, upload, download };
  Kind kind;
  Job* job = nullptr;
  TileCopy* copy = nullptr;
  bool is_pinned = false;
};

/// What came of a `DeviceRequest`. A job's end is told before that of anything that waited for it.
struct DeviceResult {
  enum class Kind : std::uint8_t { ran, upload_enqueued, uploaded, downloaded };
  Kind kind;
  Job* job = nullptr;
  TileCopy* copy = nullptr;
  std::optional<Fault> fault{};
};

/// What a worker wants done. Whoever drives it takes these away.
struct Instructions {
  /// At most one for each peer.
  std::vector<std::pair<Rank, Words>> messages;
  std::vector<Shipment> sends;
  std::vector<Shipment> receives;
  std::vector<DiskRequest> disk;
  std::vector<DeviceRequest> device;
  Report report;
  std::vector<RunEnd> ended_runs;
};

}  // namespace tegula
