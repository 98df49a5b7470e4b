#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "base/sizes.hpp"
#include "manager/cluster.hpp"
#include "transport/transport.hpp"

namespace tegula {

/// Ships the tiles for a rank on another machine in pieces, a few at a time. MPI interleaves the
/// long messages that it has been given, and its handshakes queue behind them. So on a slow link
/// the tile that is needed first would arrive with the last, and the two directions take turns.
class PacedTransport final : public Transport {
 public:
  /// What may be under way to one peer, unless the link is so fast that polls would limit it.
  static constexpr Index least_window_bytes = 4 * mebibyte;

  PacedTransport(Transport& inner, const Cluster& cluster, Rank rank);

  void send(Rank to, Words message) override { inner_.send(to, std::move(message)); }
  void send_tile(Rank to, TileBytes bytes, void* token) override;
  void receive_tile(Rank from, TileBytes bytes, void* token) override;
  void poll(Arrivals& arrivals) override;
  /// A piece is held back only while another is under way.
  bool busy() const override { return inner_.busy(); }

 private:
  struct Piece {
    TileBytes bytes;
    void* token;
  };
  /// The sends to one peer.
  struct Lane {
    Rank peer = no_rank;
    std::deque<Piece> held;
    Index bytes_under_way = 0;
    Index bytes_done_in_poll = 0;
  };
  struct OpenTile {
    /// Null for one that is being received.
    Lane* lane;
    /// What each piece counts for, though the last may be shorter.
    Index piece_bytes;
    Index pieces_left;
  };

  bool is_far(Rank peer) const { return is_far_[static_cast<std::size_t>(peer)]; }
  /// Calls `take` for each piece, which carries the tile's token.
  void open(TileBytes bytes, void* token, Lane* lane, const auto& take);
  /// False if it was not the tile's last.
  bool finish_piece(void* token);
  void release(Lane& lane);

  Transport& inner_;
  std::vector<bool> is_far_;
  std::unordered_map<Rank, Lane> lanes_;
  std::unordered_map<void*, OpenTile> tiles_;
  std::vector<Lane*> lanes_in_poll_;
};

}  // namespace tegula
