#include "sim/model_network.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/fail.hpp"
#include "transport/send_window.hpp"

namespace tegula {

class ModelNetwork::Port final : public Transport {
 public:
  Port(ModelNetwork& network, Rank rank) : network_(network), rank_(rank) {}

  void send(Rank to, Words message) override {
    const MachineModel& machine = network_.machine_;
    if (network_.before_sending) network_.before_sending();
    clock += machine.runtime.message_seconds;
    const auto bytes = static_cast<double>(message.size() * sizeof(Word));
    double time = 0;
    if (network_.are_neighbours(rank_, to)) {
      clock += bytes / machine.shared_memory.bytes_per_second;
      time = clock + machine.shared_memory.latency_seconds;
    } else {
      const double rate = machine.network.bytes_per_second;
      Stream& stream = streams_[to];
      const double behind_tiles = std::min(stream.last_tile, clock + SendWindow::least_size / rate);
      time = stream.last_message = std::max({clock + bytes / rate + machine.network.latency_seconds,
                                             behind_tiles, stream.last_message});
    }
    network_.port(to).expect(
        {time, machine.runtime.message_seconds, rank_, nullptr, std::move(message)});
  }

  void send_tile(Rank to, TileBytes /*bytes*/, void* token) override {
    clock += network_.machine_.runtime.message_seconds;
    offers_.emplace_back(to, token);
  }

  /// A worker asks for a tile only once it has been announced, so the send is there already.
  void receive_tile(Rank from, TileBytes bytes, void* token) override {
    const MachineModel& machine = network_.machine_;
    const auto size = static_cast<double>(bytes.size);
    Port& sender = network_.port(from);
    clock += machine.runtime.message_seconds;
    double copying = 0;
    double time = 0;
    if (network_.are_neighbours(from, rank_)) {
      clock += size / machine.shared_memory.bytes_per_second;
      time = clock;
    } else {
      copying = size / machine.network.copy_bytes_per_second;
      time = sender.streams_[rank_].last_tile =
          network_.carry(from, rank_, bytes.size, clock + machine.network.latency_seconds);
    }
    sender.expect({time, copying, rank_, sender.take_offer(rank_)});
    expect({time, copying, from, token});
  }

  void poll(Arrivals& arrivals) override {
    const double now = clock;
    while (next_arrival() <= now && arrivals.messages.size() < most_messages_per_poll) {
      std::pop_heap(incoming_.begin(), incoming_.end());
      Arrival& arrival = incoming_.back();
      clock += arrival.cost;
      if (arrival.token != nullptr) {
        arrivals.shipped.push_back(arrival.token);
      } else {
        arrivals.messages.emplace_back(arrival.peer, std::move(arrival.message));
      }
      incoming_.pop_back();
    }
  }

  bool busy() const override { return !offers_.empty(); }

  double next_arrival() const {
    return incoming_.empty() ? std::numeric_limits<double>::infinity() : incoming_.front().time;
  }

  double clock = 0;

 private:
  /// A message, or the end of a tile's shipment.
  struct Arrival {
    /// Puts the earliest at the top of a heap.
    bool operator<(const Arrival& other) const {
      return time != other.time ? time > other.time : sequence > other.sequence;
    }

    double time;
    double cost;
    Rank peer;
    void* token;
    Words message{};
    Index sequence = 0;
  };

  /// When what has been sent to a rank on another machine arrives.
  struct Stream {
    double last_message = 0;
    double last_tile = 0;
  };

  void expect(Arrival arrival) {
    arrival.sequence = arrivals_so_far_++;
    const double time = arrival.time;
    incoming_.push_back(std::move(arrival));
    std::push_heap(incoming_.begin(), incoming_.end());
    network_.doorbell_(rank_, time);
  }

  void* take_offer(Rank to) {
    const auto offer = std::find_if(offers_.begin(), offers_.end(),
                                    [to](const auto& other) { return other.first == to; });
    ensure(offer != offers_.end(), "a tile is sent before it is received");
    void* token = offer->second;
    offers_.erase(offer);
    return token;
  }

  ModelNetwork& network_;
  Rank rank_;
  std::vector<Arrival> incoming_;
  Index arrivals_so_far_ = 0;
  /// Tiles that wait for their receivers, oldest first.
  std::vector<std::pair<Rank, void*>> offers_;
  std::unordered_map<Rank, Stream> streams_;
};

ModelNetwork::ModelNetwork(const Cluster& cluster, const MachineModel& machine, Doorbell doorbell)
    : cluster_(cluster),
      machine_(machine),
      doorbell_(std::move(doorbell)),
      links_(cluster.ranks.size()) {
  for (Rank rank = 0; rank < cluster.size(); ++rank) {
    ports_.push_back(std::make_unique<Port>(*this, rank));
  }
}

ModelNetwork::~ModelNetwork() = default;

Transport& ModelNetwork::transport(Rank rank) { return port(rank); }

double& ModelNetwork::clock(Rank rank) { return port(rank).clock; }

double ModelNetwork::next_arrival(Rank rank) const { return port(rank).next_arrival(); }

double ModelNetwork::carry(Rank from, Rank to, Index bytes, double time) {
  const double seconds = static_cast<double>(bytes) / machine_.network.bytes_per_second;
  double& sent = links_[static_cast<std::size_t>(cluster_[from].machine)].sending_until;
  double& received = links_[static_cast<std::size_t>(cluster_[to].machine)].receiving_until;
  // The two ends queue apart: a link that waits for one peer serves the others meanwhile.
  sent = std::max(sent, time) + seconds;
  received = std::max(received, time) + seconds;
  return std::max(sent, received) + machine_.network.latency_seconds;
}

}  // namespace tegula
