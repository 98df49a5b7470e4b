#include "session/stalls/heartbeats.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "task/messages.hpp"

namespace tegula::watching {

// A silence may have begun one interval before it is counted, and a complaint may wait another.
Heartbeats::Heartbeats(Transport& inner, Rank rank, Rank ranks, Seconds timeout)
    : inner_(inner),
      rank_(rank),
      interval_(std::clamp(timeout / 20, Seconds(0.005), Seconds(5))),
      limit_(std::max(timeout - 3 * interval_, 3 * interval_)),
      peers_(static_cast<std::size_t>(ranks)) {}

void Heartbeats::send(Rank to, Words message) {
  at(to).was_addressed = true;
  inner_.send(to, std::move(message));
}

void Heartbeats::send_tile(Rank to, TileBytes bytes, void* token) {
  at(to).was_addressed = true;
  tile_peers_[reinterpret_cast<std::uintptr_t>(token)] = to;
  inner_.send_tile(to, bytes, token);
}

void Heartbeats::receive_tile(Rank from, TileBytes bytes, void* token) {
  at(from).was_addressed = true;
  tile_peers_[reinterpret_cast<std::uintptr_t>(token)] = from;
  inner_.receive_tile(from, bytes, token);
}

void Heartbeats::poll(Arrivals& arrivals) {
  inner_.poll(arrivals);
  for (void* token : arrivals.shipped) {
    const auto tile = tile_peers_.find(reinterpret_cast<std::uintptr_t>(token));
    at(tile->second).was_heard = true;
    tile_peers_.erase(tile);
  }
  std::erase_if(arrivals.messages, [this](const std::pair<Rank, Words>& message) {
    at(message.first).was_heard = true;
    const bool is_own = unpack<Channel>(message.second) == Channel::heartbeat;
    if (is_own) hear(message.first, message.second);
    return is_own;
  });
}

void Heartbeats::tell(Rank to, Kind kind, Rank subject) {
  inner_.send(to, {static_cast<Word>(Channel::heartbeat), static_cast<Word>(kind), subject});
}

void Heartbeats::ask(Rank to, Kind kind) {
  ++at(to).answers_owed;
  ++answers_owed_;
  tell(to, kind);
}

void Heartbeats::hear(Rank from, WordSpan message) {
  WordSpan rest = message.subspan(1);
  const auto kind = take<Kind>(rest);
  if (kind == Kind::answer) {
    --at(from).answers_owed;
    --answers_owed_;
  } else if (kind == Kind::complaint) {
    complaint_ = {take<Rank>(rest), from, limit_};
  } else {
    tell(from, Kind::answer);
    is_released_ = is_released_ || kind == Kind::release;
  }
}

void Heartbeats::probe_if_due(Rank to) {
  Peer& peer = at(to);
  if (to == rank_ || to == manager_rank || peer.answers_owed > 0 || is_released_) return;
  if (rank_ != manager_rank && (!peer.was_addressed || is_winding_down_)) return;
  ask(to, Kind::probe);
  // The answer vouches for what was sent before, but not for a tile that is still on its way.
  peer.was_addressed = !tile_peers_.empty();
}

Seconds Heartbeats::limit_for(Rank peer) const {
  // Every rank misses rank 0 at once. The first to say so ends the job before the others do.
  if (peer == manager_rank && rank_ > 1) return limit_ + Seconds(3 * std::log2(rank_));
  return limit_;
}

std::optional<Stall> Heartbeats::beat(Seconds elapsed) {
  // A longer time means that this rank was suspended, and most likely the others with it.
  elapsed = std::min(elapsed, 2 * interval_);
  std::optional<Stall> stall;
  for (Rank rank = 0; rank < std::ssize(peers_); ++rank) {
    Peer& peer = at(rank);
    const bool is_expected =
        peer.answers_owed > 0 || (rank == manager_rank && rank != rank_ && !is_released_);
    const bool was_heard = std::exchange(peer.was_heard, false);
    peer.silence = is_expected && !was_heard ? peer.silence + elapsed : Seconds{};
    if (!stall && peer.silence >= limit_for(rank)) stall = {rank, rank_, peer.silence};
    probe_if_due(rank);
  }
  if (rank_ == manager_rank) {
    // If rank 0 misses that rank as well, the fault is not in one link.
    const std::optional<Stall> complaint = std::exchange(complaint_, std::nullopt);
    const bool blames_link = complaint && at(complaint->silent).silence < limit_ / 2;
    return !stall && blames_link ? complaint : stall;
  }
  if (!stall || stall->silent == manager_rank) return stall;
  tell(manager_rank, Kind::complaint, stall->silent);
  at(stall->silent).silence = {};
  return std::nullopt;
}

bool Heartbeats::wind_down() {
  is_winding_down_ = true;
  return rank_ == manager_rank || answers_owed_ == 0;
}

void Heartbeats::release_all() {
  if (std::exchange(is_released_, true)) return;
  for (Rank rank = 1; rank < std::ssize(peers_); ++rank) ask(rank, Kind::release);
}

}  // namespace tegula::watching
