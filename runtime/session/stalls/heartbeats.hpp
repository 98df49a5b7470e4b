#pragma once

#include <tsl/robin_map.h>

#include <chrono>
#include <optional>
#include <vector>

#include "transport/transport.hpp"

namespace tegula::watching {

using Seconds = std::chrono::duration<double>;

/// A rank that has not been heard for too long.
struct Stall {
  Rank silent;
  /// The rank that misses it.
  Rank witness;
  Seconds silence;
};

/// A transport that finds silent ranks. Rank 0 probes every rank, and the others probe those with
/// which they have just traded, so a cut link between two workers shows too. Probes and answers
/// never reach its user, whose idle back-off and counts thus stay as they are.
///
/// It has no clock: time passes only in `beat`.
class Heartbeats final : public Transport {
 public:
  Heartbeats(Transport& inner, Rank rank, Rank ranks, Seconds timeout);

  void send(Rank to, Words message) override;
  void send_tile(Rank to, TileBytes bytes, void* token) override;
  void receive_tile(Rank from, TileBytes bytes, void* token) override;
  void poll(Arrivals& arrivals) override;
  bool busy() const override { return inner_.busy(); }

  Seconds interval() const { return interval_; }
  /// Call every `interval`, with the time since the last call. Gives a stall that this rank is to
  /// report: rank 0 speaks for all, unless it is the silent one.
  std::optional<Stall> beat(Seconds elapsed);

  // A message that nobody receives could reach the next session, so the end takes two steps.

  /// Ends this rank's probes of other workers. True once all of them have been answered.
  bool wind_down();
  /// On rank 0, once every rank has wound down: ends all probes.
  void release_all();
  /// Whether nothing more will come.
  bool is_released() const { return is_released_ && answers_owed_ == 0; }

 private:
  enum class Kind : std::uint8_t { probe, answer, release, complaint };
  struct Peer {
    bool was_addressed = false;
    bool was_heard = false;
    int answers_owed = 0;
    Seconds silence{};
  };

  Peer& at(Rank rank) { return peers_[static_cast<std::size_t>(rank)]; }
  void tell(Rank to, Kind kind, Rank subject = no_rank);
  void ask(Rank to, Kind kind);
  void hear(Rank from, WordSpan message);
  void probe_if_due(Rank to);
  Seconds limit_for(Rank peer) const;

  Transport& inner_;
  Rank rank_;
  Seconds interval_;
  Seconds limit_;
  std::vector<Peer> peers_;
  /// The other end of each tile on its way. A probe may queue behind them on a slow link.
  tsl::robin_map<std::uintptr_t, Rank, SpreadHash> tile_peers_;
  Index answers_owed_ = 0;
  std::optional<Stall> complaint_;
  bool is_winding_down_ = false;
  bool is_released_ = false;
};

}  // namespace tegula::watching
