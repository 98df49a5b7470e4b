#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <mutex>
#include <numeric>

#include "transport/transport.hpp"

namespace tegula {
namespace {

/// One rank's mailbox. Whichever end of a tile's journey comes second does the copy.
class LocalTransport final : public Transport {
 public:
  LocalTransport(Rank rank, std::deque<LocalTransport>& all) : rank_(rank), all_(all) {}

  void send(Rank to, Words message) override {
    LocalTransport& receiver = at(to);
    const std::lock_guard lock(receiver.mutex_);
    receiver.arrivals_.messages.emplace_back(rank_, std::move(message));
  }

  void send_tile(Rank to, TileBytes bytes, void* token) override {
    at(to).meet(rank_, {bytes, token, true});
  }

  void receive_tile(Rank from, TileBytes bytes, void* token) override {
    meet(from, {bytes, token, false});
  }

  void poll(Arrivals& arrivals) override {
    const std::lock_guard lock(mutex_);
    std::swap(arrivals, arrivals_);
  }

  bool busy() const override { return false; }

 private:
  struct End {
    TileBytes bytes;
    void* token;
    bool sends;
  };

  LocalTransport& at(Rank rank) { return all_[static_cast<std::size_t>(rank)]; }

  void meet(Rank from, End end) {
    std::unique_lock lock(mutex_);
    std::deque<End>& waiting = waiting_[from];
    if (waiting.empty() || waiting.front().sends == end.sends) {
      waiting.push_back(end);
      return;
    }
    End other = waiting.front();
    waiting.pop_front();
    lock.unlock();
    if (!end.sends) std::swap(end, other);
    std::copy_n(end.bytes.data, end.bytes.size, other.bytes.data);
    at(from).note_shipped(end.token);
    note_shipped(other.token);
  }

  void note_shipped(void* token) {
    const std::lock_guard lock(mutex_);
    arrivals_.shipped.push_back(token);
  }

  Rank rank_;
  std::deque<LocalTransport>& all_;
  std::mutex mutex_;
  Arrivals arrivals_;
  /// By sender.
  std::map<Rank, std::deque<End>> waiting_;
};

class LocalWorld final : public World {
 public:
  explicit LocalWorld(Rank ranks) {
    for (Rank rank = 0; rank < ranks; ++rank) transports_.emplace_back(rank, transports_);
  }

  Rank size() const override { return static_cast<Rank>(transports_.size()); }

  std::vector<Rank> own_ranks() const override {
    std::vector<Rank> ranks(transports_.size());
    std::iota(ranks.begin(), ranks.end(), 0);
    return ranks;
  }

  std::vector<Words> all_gather(const Words& own) override { return {transports_.size(), own}; }
  Transport& transport(Rank rank) override { return transports_[static_cast<std::size_t>(rank)]; }
  [[noreturn]] void abort() override { std::_Exit(1); }

 private:
  std::deque<LocalTransport> transports_;
};

}  // namespace

std::unique_ptr<World> make_local_world(Rank ranks) { return std::make_unique<LocalWorld>(ranks); }

}  // namespace tegula
