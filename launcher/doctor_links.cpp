#include <algorithm>
#include <chrono>
#include <thread>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "launcher/doctor.hpp"
#include "session/machine.hpp"

namespace tegula::launcher {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int pings = 30;
constexpr int tiles = 3;
constexpr Index tile_bytes = 8 * mebibyte;
/// Below these, ordinary products wait for the network.
constexpr double least_bits_per_second = 0.5e9;
constexpr double most_latency = 1e-3;

struct Measurement {
  double latency = 0;
  double bits_per_second = 0;
  std::string_view host;

  auto fields() { return std::tie(latency, bits_per_second, host); }
};

/// One end of a link. The leading end starts each exchange, and its figures count.
class Probe {
 public:
  Probe(Transport& transport, Rank peer, bool leads)
      : transport_(transport), peer_(peer), leads_(leads) {}

  /// The best of several tries, since other work on the machines only ever slows one.
  Measurement measure() {
    const double round_trip = fastest(pings, [this] { ping(); });
    const double transfer = fastest(tiles, [this] { ship(); });
    while (transport_.busy()) poll();
    return {round_trip / 2, 8 * tile_bytes / transfer, ""};
  }

 private:
  static double fastest(int tries, const auto& action) {
    Clock::duration best = Clock::duration::max();
    for (int i = 0; i < tries; ++i) {
      const auto start = Clock::now();
      action();
      best = std::min(best, Clock::now() - start);
    }
    return std::chrono::duration<double>(best).count();
  }

  void poll() {
    Arrivals arrivals;
    transport_.poll(arrivals);
    messages_ += std::ssize(arrivals.messages);
    shipped_ += std::ssize(arrivals.shipped);
    // The other end may be waiting for this core.
    std::this_thread::yield();
  }

  void take(Index& arrived) {
    while (arrived == 0) poll();
    --arrived;
  }

  void ping() {
    if (!leads_) take(messages_);
    transport_.send(peer_, {0});
    if (leads_) take(messages_);
  }

  void ship() {
    const TileBytes bytes{tile_.data(), tile_bytes};
    if (leads_) {
      transport_.send_tile(peer_, bytes, this);
      take(shipped_);
      take(messages_);
    } else {
      transport_.receive_tile(peer_, bytes, this);
      take(shipped_);
      transport_.send(peer_, {0});
    }
  }

  Transport& transport_;
  Rank peer_;
  bool leads_;
  std::vector<std::byte> tile_ = std::vector<std::byte>(tile_bytes);
  Index messages_ = 0;
  Index shipped_ = 0;
};

using Round = std::vector<std::pair<Rank, Rank>>;

/// The links of a round are measured at once, and no machine has two of them.
std::vector<Round> plan_rounds(const Cluster& cluster) {
  std::vector<Round> rounds(3);
  std::vector<Rank> leaders;
  for (Rank rank = 0; rank < cluster.size(); ++rank) {
    if (cluster[rank].machine == std::ssize(leaders)) {
      if (!leaders.empty()) rounds[2 - leaders.size() % 2].emplace_back(leaders.back(), rank);
      leaders.push_back(rank);
    } else if (cluster[rank].machine == 0 && rounds[0].empty()) {
      rounds[0].emplace_back(0, rank);
    }
  }
  return rounds;
}

Finding judge(const Measurement& link, std::string_view other_host) {
  const bool is_local = link.host == other_host;
  const std::string text = fmt::format("{} {}: {:.1f} us, {:.2f} Gbit/s",
                                       is_local ? "within" : std::string(link.host) + " to",
                                       other_host, link.latency * 1e6, link.bits_per_second / 1e9);
  if (link.bits_per_second >= least_bits_per_second && link.latency <= most_latency) {
    return {Verdict::ok, "links", "", text};
  }
  return {Verdict::warning, "links", "", text + ", which is slow",
          is_local ? "give each rank a core, and keep vader in mpirun's --mca btl."
                   : "name the fastest network: mpirun --mca btl_tcp_if_include INTERFACE."};
}

}  // namespace

Findings examine_links(World& world, const Cluster& cluster) {
  if (world.size() == 1) return {{Verdict::ok, "links", "", "none, with one rank"}};
  const Rank own = world.own_ranks().front();
  const std::string host = host_name();
  Findings findings;
  for (const Round& round : plan_rounds(cluster)) {
    Measurement measured;
    for (const auto& [from, to] : round) {
      if (own != from && own != to) continue;
      measured = Probe(world.transport(own), from + to - own, own == from).measure();
    }
    measured.host = host;
    const std::vector<Words> all = world.all_gather(packed(measured));
    for (const auto& [from, to] : round) {
      findings.push_back(judge(unpack<Measurement>(all[static_cast<std::size_t>(from)]),
                               unpack<Measurement>(all[static_cast<std::size_t>(to)]).host));
    }
  }
  return findings;
}

}  // namespace tegula::launcher
