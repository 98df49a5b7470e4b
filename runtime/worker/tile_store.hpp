#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>
#include <vector>

#include "worker/buffer_pool.hpp"
#include "worker/device_store.hpp"
#include "worker/instructions.hpp"

namespace tegula {

/// The tiles of one rank, wherever they are, and the books of its budget.
class TileStore {
 public:
  TileStore(Index budget, std::shared_ptr<const Policies> policies, Instructions& out);
  TileStore(const TileStore&) = delete;
  TileStore& operator=(const TileStore&) = delete;
  ~TileStore();

  /// Makes the record if there is none.
  TileCopy& operator[](CopyId id);
  BufferPool& pool() { return pool_; }
  void add_device(RankDevice device);
  /// Null until one is added.
  DeviceStore* device() const { return device_.get(); }

  /// Sets a copy's share of the budget.
  void charge(TileCopy& copy, Index bytes);
  /// Bytes that are spoken for, and those of them that are on their way to disk.
  Index charged() const { return charged_; }
  Index being_written() const { return being_written_; }

  /// Call when a copy's readers, pins or place have changed. Frees it if nothing needs it.
  void update(TileCopy& copy);
  void drop_bytes(TileCopy& copy);

  /// Starts to move about `bytes` of unpinned tiles out of memory, but no input of `next`. Those
  /// with no copy elsewhere go to disk, if it `may_write`.
  void evict(Index bytes, const Job& next, bool may_write);
  /// False if the system has no memory for it.
  bool start_reading(TileCopy& copy);
  void written(const DiskResult& result);

  Index spilled_bytes() const { return spilled_bytes_; }
  std::size_t copy_count() const { return copies_.size(); }
  void check_invariants() const;

 private:
  /// Ids that are made together are looked up together, so short runs stay side by side.
  struct RunHash {
    std::size_t operator()(CopyId id) const {
      const auto number = static_cast<std::size_t>(id);
      return SpreadHash{}(number / 8) * 8 + number % 8;
    }
  };

  void leave_memory(TileCopy& copy);

  std::shared_ptr<const Policies> policies_;
  Instructions& out_;
  /// It outlives the pool, whose pinned buffers are the device's.
  std::unique_ptr<DeviceStore> device_;
  BufferPool pool_;
  tsl::robin_map<CopyId, TileCopy*, RunHash> copies_;
  std::deque<TileCopy> records_;
  std::vector<TileCopy*> unused_;
  IdleTiles idle_;
  Index charged_ = 0;
  Index being_written_ = 0;
  Index spilled_bytes_ = 0;
};

}  // namespace tegula
