#include "worker/tile_store.hpp"

#include "base/fail.hpp"

namespace tegula {
namespace {

bool is_needed_on_host(const TileCopy& copy) {
  return copy.pins > 0 || copy.device.needs_host_copy;
}

}  // namespace

TileStore::TileStore(Index budget, std::shared_ptr<const Policies> policies, Instructions& out)
    : policies_(std::move(policies)),
      out_(out),
      pool_(budget, policies_ ? policies_->allocator : nullptr),
      idle_(&TileCopy::idle_position, policies_.get()) {}

TileStore::~TileStore() {
  for (const auto& [id, copy] : copies_) {
    pool_.release(copy->buffer);
    if (copy->device.place != DevicePlace::none) device_->drop(*copy);
  }
}

void TileStore::add_device(RankDevice device) {
  pool_.pin_with(*device.device);
  device_ = std::make_unique<DeviceStore>(std::move(device), policies_.get());
}

TileCopy& TileStore::operator[](CopyId id) {
  TileCopy*& copy = copies_[id];
  if (copy == nullptr) {
    if (unused_.empty()) unused_.push_back(&records_.emplace_back());
    copy = unused_.back();
    unused_.pop_back();
    // Assigning `{}` would clear a temporary record first, and then copy it.
    std::destroy_at(copy);
    new (copy) TileCopy;
    copy->id = id;
  }
  return *copy;
}

void TileStore::charge(TileCopy& copy, Index bytes) {
  charged_ += bytes - copy.charged;
  copy.charged = bytes;
}

void TileStore::drop_bytes(TileCopy& copy) {
  pool_.release(copy.buffer);
  copy.buffer.data = nullptr;
  charge(copy, 0);
}

void TileStore::update(TileCopy& copy) {
  const bool at_rest =
      copy.place == Place::memory || copy.place == Place::disk || copy.place == Place::device;
  const bool needless = copy.freed && copy.readers == 0 && at_rest && copy.device.pins == 0;
  idle_.set(copy, !needless && copy.place == Place::memory && !is_needed_on_host(copy) &&
                      copy.charged > 0);
  if (copy.device.place != DevicePlace::none) device_->update(copy);
  if (!needless) return;
  if (copy.device.place != DevicePlace::none) device_->drop(copy);
  drop_bytes(copy);
  if (copy.slot) out_.disk.push_back({DiskRequest::Kind::discard, nullptr, {}, *copy.slot});
  copies_.erase(copy.id);
  unused_.push_back(&copy);
}

void TileStore::leave_memory(TileCopy& copy) {
  drop_bytes(copy);
  copy.place = Place::disk;
}

void TileStore::evict(Index bytes, const Job& next, bool may_write) {
  idle_.offer(next, [&](TileCopy& copy) {
    const bool is_on_device = copy.device.has_bytes() && copy.device->failure == Cause::none;
    if (!copy.slot && !is_on_device && !may_write) return true;
    bytes -= copy.charged;
    idle_.set(copy, false);
    if (copy.slot) {
      leave_memory(copy);
    } else if (is_on_device) {
      drop_bytes(copy);
      copy.place = Place::device;
    } else {
      copy.place = Place::being_written;
      being_written_ += copy.charged;
      const bool is_paged = pool_.is_paged(copy.buffer.size) && !pool_.is_pinned(copy.buffer);
      out_.disk.push_back({DiskRequest::Kind::write, &copy, copy.buffer, {.is_paged = is_paged}});
    }
    return bytes > 0;
  });
}

void TileStore::written(const DiskResult& result) {
  TileCopy& copy = *result.copy;
  being_written_ -= copy.charged;
  copy.place = Place::memory;
  if (result.error.empty()) {
    copy.slot = std::make_unique<SpillSlot>(result.slot);
    spilled_bytes_ += copy.buffer.size;
    if (!is_needed_on_host(copy)) leave_memory(copy);
  }
  update(copy);
}

bool TileStore::start_reading(TileCopy& copy) {
  copy.buffer = pool_.allocate(copy.buffer.size);
  if (copy.buffer.data == nullptr) return false;
  charge(copy, copy.buffer.size);
  copy.place = Place::being_read;
  out_.disk.push_back({DiskRequest::Kind::read, &copy, copy.buffer, *copy.slot});
  return true;
}

void TileStore::check_invariants() const {
  Index charged = 0;
  Index being_written = 0;
  Index on_device = 0;
  for (const auto& [id, copy] : copies_) {
    charged += copy->charged;
    if (copy->place == Place::being_written) being_written += copy->charged;
    ensure(copy->pins <= copy->readers, "only readers pin a tile");
    ensure(copy->place != Place::disk || (copy->slot && copy->pins == 0 && copy->charged == 0),
           "a tile on disk has a slot there, and no claim on memory");
    ensure(copy->waiting == nullptr || !copy->is_readable(),
           "nothing waits for a tile that is here");
    on_device += copy->device.charged();
    ensure(copy->place != Place::device ||
               (copy->device.place != DevicePlace::none && copy->charged == 0),
           "a tile that is on the device alone has no claim on the host");
    ensure(!copy->device.has_bytes() || copy->device->charged >= copy->buffer.size,
           "device memory is spoken for before it is used");
  }
  if (device_) device_->check_invariants(on_device);
  ensure(charged == charged_ && being_written == being_written_, "the tiles' bytes add up");
}

}  // namespace tegula
