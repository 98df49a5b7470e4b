#pragma once

#include <map>

#include <tegula/policies.hpp>

#include "sim/machine_model.hpp"
#include "worker/instructions.hpp"

namespace tegula {

/// One rank's memory. Every tile gets the same few zeros, which are enough for those that workers
/// copy into messages. It counts the pages that a real pool would have taken from the system.
class ModelMemory final : public Allocator {
 public:
  void* allocate(std::size_t bytes) override;
  void deallocate(void* memory, std::size_t bytes) noexcept override;

  /// Since the last call.
  Index take_fresh_bytes() { return std::exchange(fresh_bytes_, 0); }

 private:
  /// How many buffers of each size are kept for reuse.
  std::map<std::size_t, Index> kept_;
  Index kept_bytes_ = 0;
  Index fresh_bytes_ = 0;
};

/// The spill disk that one machine's ranks share. It serves one request at a time.
class ModelDisk {
 public:
  explicit ModelDisk(const MachineModel::Disk& disk) : disk_(disk) {}

  /// When a request that is made at `time` is done, and what comes of it.
  std::pair<double, DiskResult> serve(const DiskRequest& request, double time);

 private:
  MachineModel::Disk disk_;
  Index used_ = 0;
  double busy_until_ = 0;
};

}  // namespace tegula
