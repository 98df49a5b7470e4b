#pragma once

#include <boost/container/small_vector.hpp>
#include <deque>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "graph/task_builder.hpp"
#include "manager/cluster.hpp"
#include "manager/outbox.hpp"

namespace tegula {

class Directory;

/// A task that may still be unfinished: its ticket means it only while the number matches.
struct TaskRef {
  TaskNumber number{};
  Ticket ticket{};
};

/// Where a tile is, or will be.
class TileRecord final : public PlannedTile {
 public:
  using Replicas = std::list<TileRecord*>;
  struct Copy {
    Rank rank;
    /// Where at that rank it has been made or read. Evictions are not known here.
    bool on_host;
    bool on_device;
    CopyId id;
    /// Its place in its rank's list of replicas; none for the first copy, which is never dropped.
    std::optional<Replicas::iterator> replica;
  };

  explicit TileRecord(Directory& directory) : directory_(&directory) {}
  static TileRecord& of(const Tile& tile) { return static_cast<TileRecord&>(tile.planned()); }
  const Copy* copy_at(Rank rank) const;
  Copy* copy_at(Rank rank) { return const_cast<Copy*>(std::as_const(*this).copy_at(rank)); }

  boost::container::small_vector<Copy, 2> copies;
  TaskRef producer;
  /// When placement expects it to exist.
  double ready_at = 0;
  bool is_object = false;
  /// If set, the first copy is part of a block, which this keeps alive and which frees it.
  Tile lender;

 private:
  void release() noexcept override;
  Directory* directory_;
};

/// Knows every copy of every tile, and so what each rank would hold if the tasks ran one by one.
/// It writes the orders that move and free copies.
class Directory {
 public:
  Directory(const Cluster& cluster, Outbox& outbox);

  /// A tile whose first copy is the next output in `rank`'s batch.
  TileRecord& create(Rank rank, Index bytes, bool on_device = false);
  /// A tile whose first copy belongs to `lender`.
  TileRecord& borrow(Tile lender, Rank rank, CopyId id, Index bytes, bool on_device);
  /// The first of `count` ids in a row, for copies that get no record.
  CopyId reserve_ids(Index count);
  /// Counts such copies: `bytes` more at `rank`, or with `no_rank` at every rank.
  void count_unrecorded(Rank rank, Index bytes);
  /// The copy at `rank`, which is fetched for the task `number` if there is none.
  CopyId fetch(TileRecord& tile, Rank rank, TaskNumber number, bool to_device = false);
  void move(TileRecord& tile, Rank rank, TaskNumber number);
  void release(TileRecord& tile);

  /// The rank from which `rank` would fetch the tile.
  const TileRecord::Copy& source_for(const TileRecord& tile, Rank rank) const;
  /// How many ranks fetch from one copy before the next copy takes over.
  void set_fan_out(std::size_t ranks) { fan_out_ = ranks; }
  Index bytes_at(Rank rank) const { return holdings(rank).bytes + bytes_everywhere_; }
  /// Drops the replica that `rank` read longest ago, but none of `spared`. False if there is none.
  bool drop_replica(Rank rank, std::span<const Tile> spared);

 private:
  struct Holdings {
    Index bytes = 0;
    TileRecord::Replicas replicas;
  };

  Holdings& holdings(Rank rank) { return holdings_[static_cast<std::size_t>(rank)]; }
  const Holdings& holdings(Rank rank) const { return holdings_[static_cast<std::size_t>(rank)]; }
  TileRecord& new_record(Index bytes);
  TileRecord::Copy& add_copy(TileRecord& tile, Rank rank);
  void free_copy(const TileRecord& tile, const TileRecord::Copy& copy);

  const Cluster& cluster_;
  Outbox& outbox_;
  std::vector<Holdings> holdings_;
  std::deque<TileRecord> records_;
  std::vector<TileRecord*> unused_;
  CopyId last_copy_{};
  Index bytes_everywhere_ = 0;
  std::size_t fan_out_ = 2;
};

}  // namespace tegula
