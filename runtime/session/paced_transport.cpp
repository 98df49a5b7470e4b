#include "session/paced_transport.hpp"

#include <algorithm>
#include <utility>

#include "base/axes.hpp"

namespace tegula {

PacedTransport::PacedTransport(Transport& inner, const Cluster& cluster, Rank rank)
    : inner_(inner) {
  is_far_.reserve(cluster.ranks.size());
  for (const RankFacts& other : cluster.ranks) {
    is_far_.push_back(other.machine != cluster[rank].machine);
  }
}

void PacedTransport::open(TileBytes bytes, void* token, Lane* lane, const auto& take) {
  constexpr Index most_pieces = 64;
  const Index count = std::clamp<Index>(ceil_div(bytes.size, mebibyte), 1, most_pieces);
  const Index length = ceil_div(bytes.size, count);
  tiles_.emplace(token, OpenTile{lane, length, count});
  for (Index i = 0; i < count; ++i) {
    take(TileBytes{bytes.data + i * length, std::min(length, bytes.size - i * length)});
  }
}

void PacedTransport::send_tile(Rank to, TileBytes bytes, void* token) {
  if (!is_far(to)) return inner_.send_tile(to, bytes, token);
  Lane& lane = lanes_[to];
  lane.peer = to;
  open(bytes, token, &lane, [&](TileBytes piece) { lane.held.push_back({piece, token}); });
  release(lane);
}

void PacedTransport::receive_tile(Rank from, TileBytes bytes, void* token) {
  if (!is_far(from)) return inner_.receive_tile(from, bytes, token);
  open(bytes, token, nullptr, [&](TileBytes piece) { inner_.receive_tile(from, piece, token); });
}

void PacedTransport::release(Lane& lane) {
  const Index window = std::max(least_window_bytes, 2 * std::exchange(lane.bytes_done_in_poll, 0));
  for (; !lane.held.empty() && lane.bytes_under_way < window; lane.held.pop_front()) {
    const Piece& next = lane.held.front();
    lane.bytes_under_way += tiles_.at(next.token).piece_bytes;
    inner_.send_tile(lane.peer, next.bytes, next.token);
  }
}

bool PacedTransport::finish_piece(void* token) {
  const auto found = tiles_.find(token);
  if (found == tiles_.end()) return true;
  OpenTile& tile = found->second;
  if (tile.lane != nullptr) {
    tile.lane->bytes_under_way -= tile.piece_bytes;
    tile.lane->bytes_done_in_poll += tile.piece_bytes;
    lanes_in_poll_.push_back(tile.lane);
  }
  if (--tile.pieces_left > 0) return false;
  tiles_.erase(found);
  return true;
}

void PacedTransport::poll(Arrivals& arrivals) {
  inner_.poll(arrivals);
  if (tiles_.empty()) return;
  std::erase_if(arrivals.shipped, [this](void* token) { return !finish_piece(token); });
  for (Lane* lane : lanes_in_poll_) release(*lane);
  lanes_in_poll_.clear();
}

}  // namespace tegula
