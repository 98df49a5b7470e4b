#include "worker/tile_store.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace tegula {
namespace {

Index tasks_between(TaskNumber earlier, TaskNumber later) {
  return static_cast<Index>(later) - static_cast<Index>(earlier);
}

/// The tile that is needed last goes first. Of those with no reader in sight, the newest goes:
/// work tends to come back to a value's tiles in the order in which it left them.
double farthest_use_first(const EvictionCandidate& tile) {
  constexpr double beyond_sight = 1e15;
  return tile.next_use ? static_cast<double>(*tile.next_use)
                       : beyond_sight - static_cast<double>(tile.idle_for);
}

}  // namespace

TileStore::TileStore(Index budget, std::shared_ptr<const Policies> policies, Instructions& out)
    : policies_(std::move(policies)),
      out_(out),
      pool_(budget, policies_ ? policies_->allocator : nullptr) {}

TileStore::~TileStore() {
  for (const auto& [id, copy] : copies_) pool_.release(copy->buffer);
}

TileCopy& TileStore::operator[](CopyId id) {
  TileCopy*& copy = copies_[id];
  if (copy == nullptr) {
    if (unused_.empty()) unused_.push_back(&records_.emplace_back());
    copy = unused_.back();
    unused_.pop_back();
    *copy = {};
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

void TileStore::set_idle(TileCopy& copy, bool idle) {
  if (idle == (copy.idle_position != not_in_heap)) return;
  if (idle) {
    copy.idle_position = idle_.size();
    idle_.push_back(&copy);
    return;
  }
  idle_[copy.idle_position] = idle_.back();
  idle_.back()->idle_position = copy.idle_position;
  idle_.pop_back();
  copy.idle_position = not_in_heap;
}

void TileStore::update(TileCopy& copy) {
  const bool at_rest = copy.place == Place::memory || copy.place == Place::disk;
  const bool needless = copy.freed && copy.readers == 0 && at_rest;
  set_idle(copy, !needless && copy.place == Place::memory && copy.pins == 0 && copy.charged > 0);
  if (!needless) return;
  drop_bytes(copy);
  if (copy.slot) out_.disk.push_back({DiskRequest::Kind::discard, nullptr, {}, *copy.slot});
  copies_.erase(copy.id);
  unused_.push_back(&copy);
}

double TileStore::eviction_score(const TileCopy& copy, TaskNumber now) const {
  EvictionCandidate candidate{copy.charged, std::nullopt, tasks_between(copy.last_used, now),
                              copy.slot.has_value()};
  if (copy.first_later_use != nullptr) {
    candidate.next_use = tasks_between(now, copy.first_later_use->job->order.number);
  }
  return policies_ && policies_->eviction ? policies_->eviction(candidate)
                                          : farthest_use_first(candidate);
}

void TileStore::leave_memory(TileCopy& copy) {
  drop_bytes(copy);
  copy.place = Place::disk;
}

void TileStore::evict(Index bytes, const Job& next) {
  std::vector<std::pair<double, TileCopy*>> victims;
  for (TileCopy* copy : idle_) {
    const Use* use = copy->first_later_use;
    if (use != nullptr && use->job == &next) continue;
    // What has just been received for the next task is about to be read too.
    if (use != nullptr && use->job->order.number == next.order.number &&
        next.order.kind == OrderKind::receive && use->job->order.kind == OrderKind::run) {
      continue;
    }
    victims.emplace_back(eviction_score(*copy, next.order.number), copy);
  }
  const auto by_score = [](const auto& a, const auto& b) { return a.first < b.first; };
  std::make_heap(victims.begin(), victims.end(), by_score);
  for (; bytes > 0 && !victims.empty(); victims.pop_back()) {
    std::pop_heap(victims.begin(), victims.end(), by_score);
    TileCopy& copy = *victims.back().second;
    bytes -= copy.charged;
    set_idle(copy, false);
    if (copy.slot) {
      leave_memory(copy);
      continue;
    }
    copy.place = Place::being_written;
    being_written_ += copy.charged;
    out_.disk.push_back({DiskRequest::Kind::write,
                         &copy,
                         copy.buffer,
                         {.is_paged = pool_.is_paged(copy.buffer.size)}});
  }
}

void TileStore::written(const DiskResult& result) {
  TileCopy& copy = *result.copy;
  being_written_ -= copy.charged;
  copy.place = Place::memory;
  if (result.error.empty()) {
    copy.slot = result.slot;
    spilled_bytes_ += copy.buffer.size;
    if (copy.pins == 0) leave_memory(copy);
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
  for (const auto& [id, copy] : copies_) {
    charged += copy->charged;
    if (copy->place == Place::being_written) being_written += copy->charged;
    ensure(copy->pins <= copy->readers, "only readers pin a tile");
    ensure(copy->place != Place::disk || (copy->slot && copy->pins == 0 && copy->charged == 0),
           "a tile on disk has a slot there, and no claim on memory");
    ensure(copy->waiting == nullptr || !copy->is_readable(),
           "nothing waits for a tile that is here");
  }
  ensure(charged == charged_ && being_written == being_written_, "the tiles' bytes add up");
}

}  // namespace tegula
