#pragma once

#include <memory>

#include "manager/placement.hpp"
#include "passes/tiler.hpp"

namespace tegula {

/// Turns tasks into orders: chooses each one's rank, makes room there and fetches its inputs.
class OrderWriter {
 public:
  OrderWriter(const Cluster& cluster, std::shared_ptr<const Policies> policies);

  /// Makes room by dropping replicas, and then tiles that `tiler` has cached.
  Placement::Choice place(const TaskRequest& task, Tiler& tiler);
  /// The same for so many bytes at a rank, but drops no replica of `spared`.
  void make_room(Rank rank, Index bytes, std::span<const Tile> spared, Tiler& tiler);
  /// Returns the task's share of the look-ahead.
  Index write(const TaskRequest& task, const Placement::Choice& choice, TaskRef ref,
              std::int32_t added_importance, std::span<Tile> outputs);
  /// A tile of `value`, which lies in `block` with its owners and has the ids from `first` on.
  Tile borrow(const Tile& block, const Step& value, CopyId first, Index tile, Rank holder,
              TaskRef producer);
  void move(const Tile& tile, Rank rank, TaskNumber number);
  void drop_spare_tiles(Tiler& tiler);

  /// Changes whenever a copy goes away whose tile can still be read.
  Index copies_dropped() const { return copies_dropped_; }
  Rank owner_of(const Grid& grid, Index tile) const { return placement_.owner_of(grid, tile); }
  /// Where a plan leaves a tile of an output.
  Rank holder_of(const Step& output, Index tile) const;
  RankLayout layout_of(const Grid& grid) const { return placement_.layout_of(grid); }
  Directory& directory() { return directory_; }
  Outbox& outbox() { return outbox_; }

 private:
  const Cluster& cluster_;
  Outbox outbox_;
  Directory directory_;
  Placement placement_;
  Index copies_dropped_ = 0;
};

}  // namespace tegula
