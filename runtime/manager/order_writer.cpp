#include "manager/order_writer.hpp"

#include "ops/sharding.hpp"

namespace tegula {

OrderWriter::OrderWriter(const Cluster& cluster, std::shared_ptr<const Policies> policies)
    : cluster_(cluster),
      outbox_(cluster.size()),
      directory_(cluster, outbox_),
      placement_(cluster, directory_, std::move(policies)) {}

Placement::Choice OrderWriter::place(const TaskRequest& task, Tiler& tiler) {
  const Placement::Choice choice = placement_.place(task);

  Index needed = task.hints.scratch;
  for (const Index bytes : task.output_bytes) needed += bytes;
  for (const Tile& input : task.inputs) {
    if (TileRecord::of(input).copy_at(choice.rank) == nullptr) needed += input.bytes();
  }
  make_room(choice.rank, needed, task.inputs, tiler);
  return choice;
}

void OrderWriter::make_room(Rank rank, Index bytes, std::span<const Tile> spared, Tiler& tiler) {
  // The rest of the budget lets a worker fetch and run ahead.
  const Index limit = cluster_[rank].budget / 8 * 5;
  while (directory_.bytes_at(rank) + bytes > limit &&
         (directory_.drop_replica(rank, spared) || tiler.drop_cached_tile())) {
    ++copies_dropped_;
  }
}

Index OrderWriter::write(const TaskRequest& task, const Placement::Choice& choice, TaskRef ref,
                         std::int32_t added_importance, std::span<Tile> outputs) {
  const DeviceKind device = device_for(task);
  const bool on_device = device != DeviceKind::cpu;
  // Fetching writes orders of its own, so all of it comes before this order's arrays.
  boost::container::small_vector<CopyId, 4> copies;
  Index weight = 1 + std::ssize(task.inputs) / 8 + std::ssize(task.arguments) / 128;
  for (const Tile& input : task.inputs) {
    // Small tiles travel unasked, so the look-ahead is what bounds them.
    if (TileRecord::of(input).copy_at(choice.rank) == nullptr) ++weight;
    copies.push_back(directory_.fetch(TileRecord::of(input), choice.rank, ref.number, on_device));
  }
  Batch& batch = outbox_.to(choice.rank);
  batch.inputs.insert(batch.inputs.end(), copies.begin(), copies.end());
  batch.arguments.insert(batch.arguments.end(), task.arguments.begin(), task.arguments.end());
  batch.orders.push_back({.number = ref.number,
                          .scratch = task.hints.scratch,
                          .flops = static_cast<Index>(task.hints.flops),
                          .ticket = ref.ticket,
                          .importance = task.hints.importance + added_importance,
                          .input_count = static_cast<std::uint32_t>(copies.size()),
                          .output_count = static_cast<std::uint32_t>(outputs.size()),
                          .argument_count = static_cast<std::uint32_t>(task.arguments.size()),
                          .reuse = task.hints.reuse,
                          .kernel = task.kernel,
                          .is_object = task.hints.makes_object,
                          .device = device});
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    TileRecord& tile = directory_.create(choice.rank, task.output_bytes[i], on_device);
    tile.producer = ref;
    tile.ready_at = choice.done_at;
    tile.is_object = i == 0 && task.hints.makes_object;
    outputs[i] = Tile(&tile);
  }
  return weight;
}

Rank OrderWriter::holder_of(const Step& output, Index tile) const {
  const std::optional<Home> home = home_of(output);
  return home ? home->rank : owner_of(output.grid, tile);
}

Tile OrderWriter::borrow(const Tile& block, const Step& value, CopyId first, Index tile,
                         Rank holder, TaskRef producer) {
  TileRecord& record = directory_.borrow(block, holder, advanced(first, tile), value.bytes_of(tile),
                                         value.device != DeviceKind::cpu);
  record.producer = producer;
  record.ready_at = 0;
  record.is_object = false;
  return Tile(&record);
}

void OrderWriter::move(const Tile& tile, Rank rank, TaskNumber number) {
  ++copies_dropped_;
  directory_.move(TileRecord::of(tile), rank, number);
}

void OrderWriter::drop_spare_tiles(Tiler& tiler) {
  ++copies_dropped_;
  while (tiler.drop_cached_tile()) {
  }
  for (Rank rank = 0; rank < cluster_.size(); ++rank) {
    while (directory_.drop_replica(rank, {})) {
    }
  }
}

}  // namespace tegula
