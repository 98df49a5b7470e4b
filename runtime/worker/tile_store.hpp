#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <memory>
#include <vector>

#include "worker/buffer_pool.hpp"
#include "worker/instructions.hpp"

namespace tegula {

/// The tiles of one rank, in memory or on disk, and the books of its budget.
class TileStore {
 public:
  TileStore(Index budget, std::shared_ptr<const Policies> policies, Instructions& out);
  TileStore(const TileStore&) = delete;
  TileStore& operator=(const TileStore&) = delete;
  ~TileStore();

  /// Makes the record if there is none.
  TileCopy& operator[](CopyId id);
  BufferPool& pool() { return pool_; }

  /// Sets a copy's share of the budget.
  void charge(TileCopy& copy, Index bytes);
  /// Bytes that are spoken for, and those of them that are on their way to disk.
  Index charged() const { return charged_; }
  Index being_written() const { return being_written_; }

  /// Call when a copy's readers, pins or place have changed. Frees it if nothing needs it.
  void update(TileCopy& copy);
  void drop_bytes(TileCopy& copy);

  /// Starts to move about `bytes` of unpinned tiles to disk, but no input of `next`.
  void evict(Index bytes, const Job& next);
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

  double eviction_score(const TileCopy& copy, TaskNumber now) const;
  void set_idle(TileCopy& copy, bool idle);
  void leave_memory(TileCopy& copy);

  std::shared_ptr<const Policies> policies_;
  Instructions& out_;
  BufferPool pool_;
  tsl::robin_map<CopyId, TileCopy*, RunHash> copies_;
  std::deque<TileCopy> records_;
  std::vector<TileCopy*> unused_;
  /// In memory and unpinned.
  std::vector<TileCopy*> idle_;
  Index charged_ = 0;
  Index being_written_ = 0;
  Index spilled_bytes_ = 0;
};

}  // namespace tegula
