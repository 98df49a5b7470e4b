#include "manager/directory.hpp"

#include <algorithm>

namespace tegula {

const TileRecord::Copy* TileRecord::copy_at(Rank rank) const {
  for (const Copy& copy : copies) {
    if (copy.rank == rank) return &copy;
  }
  return nullptr;
}

void TileRecord::release() noexcept { directory_->release(*this); }

Directory::Directory(const Cluster& cluster, Outbox& outbox)
    : cluster_(cluster), outbox_(outbox), holdings_(cluster.ranks.size()) {}

TileRecord& Directory::new_record(Index bytes) {
  if (unused_.empty()) unused_.push_back(&records_.emplace_back(*this));
  TileRecord& tile = *unused_.back();
  unused_.pop_back();
  tile.bytes = bytes;
  return tile;
}

TileRecord& Directory::create(Rank rank, Index bytes, bool on_device) {
  TileRecord& tile = new_record(bytes);
  TileRecord::Copy& copy = add_copy(tile, rank);
  copy.on_host = !on_device;
  copy.on_device = on_device;
  return tile;
}

TileRecord& Directory::borrow(Tile lender, Rank rank, CopyId id, Index bytes, bool on_device) {
  TileRecord& tile = new_record(bytes);
  tile.lender = std::move(lender);
  tile.copies.push_back({rank, !on_device, on_device, id, std::nullopt});
  return tile;
}

CopyId Directory::reserve_ids(Index count) {
  const CopyId first = successor(last_copy_);
  last_copy_ = advanced(last_copy_, count);
  return first;
}

void Directory::count_unrecorded(Rank rank, Index bytes) {
  (rank == no_rank ? bytes_everywhere_ : holdings(rank).bytes) += bytes;
}

TileRecord::Copy& Directory::add_copy(TileRecord& tile, Rank rank) {
  last_copy_ = successor(last_copy_);
  holdings(rank).bytes += tile.bytes + worker_record_bytes;
  holdings(manager_rank).bytes += manager_record_bytes;
  outbox_.to(rank).outputs.push_back({last_copy_, tile.bytes});
  return tile.copies.emplace_back(TileRecord::Copy{rank, true, false, last_copy_, std::nullopt});
}

void Directory::free_copy(const TileRecord& tile, const TileRecord::Copy& copy) {
  if (tile.lender && !copy.replica) return;
  holdings(copy.rank).bytes -= tile.bytes + worker_record_bytes;
  holdings(manager_rank).bytes -= manager_record_bytes;
  if (copy.replica) holdings(copy.rank).replicas.erase(*copy.replica);
  outbox_.to(copy.rank).frees.push_back(copy.id);
}

const TileRecord::Copy& Directory::source_for(const TileRecord& tile, Rank rank) const {
  // Copy n comes from copy (n - 1) / fan_out_, so a tile that many want goes down a tree. Once it
  // has reached a machine, the copies there form a tree of their own.
  const int machine = cluster_[rank].machine;
  boost::container::small_vector<const TileRecord::Copy*, 32> near;
  for (const TileRecord::Copy& copy : tile.copies) {
    if (cluster_[copy.rank].machine == machine) near.push_back(&copy);
  }
  return near.empty() ? tile.copies[(tile.copies.size() - 1) / fan_out_]
                      : *near[(near.size() - 1) / fan_out_];
}

CopyId Directory::fetch(TileRecord& tile, Rank rank, TaskNumber number, bool to_device) {
  TileRecord::Replicas& replicas = holdings(rank).replicas;
  if (TileRecord::Copy* copy = tile.copy_at(rank)) {
    (to_device ? copy->on_device : copy->on_host) = true;
    if (copy->replica) replicas.splice(replicas.end(), replicas, *copy->replica);
    return copy->id;
  }
  const TileRecord::Copy source = source_for(tile, rank);
  tile.copy_at(source.rank)->on_host = true;
  TileRecord::Copy& copy = add_copy(tile, rank);
  copy.on_device = to_device;
  copy.replica = replicas.insert(replicas.end(), &tile);
  outbox_.to(rank).orders.push_back({.number = number,
                                     .output_count = 1,
                                     .peer = source.rank,
                                     .kind = OrderKind::receive,
                                     .is_object = tile.is_object});
  Batch& sender = outbox_.to(source.rank);
  sender.inputs.push_back(source.id);
  pack(sender.arguments, copy.id);
  sender.orders.push_back({.number = number,
                           .input_count = 1,
                           .argument_count = 1,
                           .peer = rank,
                           .kind = OrderKind::send,
                           .is_object = tile.is_object});
  return copy.id;
}

void Directory::move(TileRecord& tile, Rank rank, TaskNumber number) {
  const CopyId kept = fetch(tile, rank, number);
  for (const TileRecord::Copy& copy : tile.copies) {
    if (copy.id != kept) {
      free_copy(tile, copy);
    } else if (copy.replica) {
      holdings(rank).replicas.erase(*copy.replica);
    }
  }
  if (tile.copies[0].id != kept) tile.lender = {};
  TileRecord::Copy only = *tile.copy_at(rank);
  only.replica.reset();
  tile.copies.assign(1, only);
}

void Directory::release(TileRecord& tile) {
  for (const TileRecord::Copy& copy : tile.copies) free_copy(tile, copy);
  tile.copies.clear();
  tile.lender = {};
  unused_.push_back(&tile);
}

bool Directory::drop_replica(Rank rank, std::span<const Tile> spared) {
  for (TileRecord* tile : holdings(rank).replicas) {
    const auto is_it = [tile](const Tile& other) { return &other.planned() == tile; };
    if (std::any_of(spared.begin(), spared.end(), is_it)) continue;
    const TileRecord::Copy* copy = tile->copy_at(rank);
    free_copy(*tile, *copy);
    tile->copies.erase(tile->copies.begin() + (copy - tile->copies.data()));
    return true;
  }
  return false;
}

}  // namespace tegula
