#include <algorithm>
#include <ctime>
#include <thread>
#include <vector>

#include "launcher/calibrate_parts.hpp"
#include "task/messages.hpp"

namespace tegula::launcher {
namespace {

constexpr Index tile_bytes = 8 * mebibyte;
constexpr Index tile_count = 8;

double processor_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

/// One end of a link. Both ends make the same calls.
class LinkEnd {
 public:
  LinkEnd(Transport& transport, Rank own, Rank peer)
      : transport_(transport), peer_(peer), leads_(own < peer) {
    // The first exchanges open the connection.
    latency();
    ship(1, false);
  }

  /// Half of the median round trip.
  double latency() {
    std::vector<double> trips(51);
    for (double& trip : trips) {
      trip = seconds_of([this] {
        if (leads_) send_report();
        await(messages_, 1);
        if (!leads_) send_report();
      });
    }
    std::sort(trips.begin(), trips.end());
    return trips[trips.size() / 2] / 2;
  }

  /// What it takes the leader to receive and decode a report that is waiting.
  double message_seconds() {
    constexpr Index count = 32;
    double least = 1;
    for (int round = 0; round < 5; ++round) {
      if (leads_) {
        send_report();
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
        least = std::min(least, seconds_of([this] { await(messages_, count); }) / count);
      } else {
        await(messages_, 1);
        for (Index i = 0; i < count; ++i) send_report();
      }
    }
    return least;
  }

  double bytes_per_second() {
    return tile_count * tile_bytes / seconds_of([this] { ship(tile_count, false); });
  }

  /// For the processor's time alone, with tiles going both ways and a poll each millisecond.
  double copied_bytes_per_second() {
    latency();
    rests_ = true;
    const double start = processor_seconds();
    ship(tile_count / 2, true);
    rests_ = false;
    return tile_count * tile_bytes / (processor_seconds() - start);
  }

 private:
  void send_report() { transport_.send(peer_, encode(Report{{Ticket{}}, {}, {}})); }

  /// To the leader, and if `both_ways` also from it.
  void ship(Index count, bool both_ways) {
    for (Index i = 0; i < count; ++i) {
      const TileBytes own{room_.data() + i * tile_bytes, tile_bytes};
      const TileBytes other{room_.data() + (tile_count - 1 - i) * tile_bytes, tile_bytes};
      if (leads_ || both_ways) transport_.receive_tile(peer_, own, this);
      if (!leads_ || both_ways) transport_.send_tile(peer_, other, this);
    }
    await(shipments_, both_ways ? 2 * count : count);
  }

  void await(Index& arrived, Index count) {
    while (arrived < count || (transport_.busy() && &arrived == &shipments_)) {
      Arrivals arrivals;
      transport_.poll(arrivals);
      for (const auto& [from, message] : arrivals.messages) {
        messages_ += std::ssize(decode_report(message).finished);
      }
      shipments_ += std::ssize(arrivals.shipped);
      if (rests_) {
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      } else if (arrived < count) {
        // The two ends may share a core.
        std::this_thread::yield();
      }
    }
    arrived -= count;
  }

  Transport& transport_;
  Rank peer_;
  bool leads_;
  bool rests_ = false;
  Index messages_ = 0;
  Index shipments_ = 0;
  std::vector<std::byte> room_ = std::vector<std::byte>(tile_count * tile_bytes);
};

/// Returns the latency, less what the two ends spend on a message.
double measure_messages(MachineModel& machine, LinkEnd& link) {
  const double latency = link.latency();
  machine.runtime.message_seconds = link.message_seconds();
  return std::max(latency / 10, latency - 2 * machine.runtime.message_seconds);
}

}  // namespace

void measure_shared_memory(MachineModel& machine, Transport& transport, Rank own, Rank peer) {
  LinkEnd link(transport, own, peer);
  machine.shared_memory.latency_seconds = measure_messages(machine, link);
  machine.shared_memory.bytes_per_second = link.bytes_per_second();
  link.latency();
}

void measure_network(MachineModel& machine, Transport& transport, Rank own, Rank peer) {
  LinkEnd link(transport, own, peer);
  machine.network.latency_seconds = measure_messages(machine, link);
  machine.network.bytes_per_second = link.bytes_per_second();
  machine.network.copy_bytes_per_second = link.copied_bytes_per_second();
  link.latency();
}

}  // namespace tegula::launcher
