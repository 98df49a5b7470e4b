#include "session/shares.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/sizes.hpp"

namespace tegula {
namespace {

/// What a rank holds beside its budget: the program, MPI, the manager and two threads' BLIS panels.
constexpr Index fixed_overhead = 100 * mebibyte;
/// BLIS keeps each further thread's packing panels between tasks.
constexpr Index bytes_per_thread = 8 * mebibyte;

/// How many of its machine's threads would stand on each of a rank's cores, on average.
double crowding(const RankProfile& own, const std::vector<RankProfile>& profiles, auto threads_of) {
  double threads = 0;
  for (std::size_t rank = 0; rank < profiles.size(); ++rank) {
    const RankProfile& other = profiles[rank];
    if (other.host != own.host) continue;
    const auto shared = std::count_if(other.cores.begin(), other.cores.end(), [&own](Index core) {
      return std::find(own.cores.begin(), own.cores.end(), core) != own.cores.end();
    });
    threads +=
        static_cast<double>(threads_of(rank) * shared) / static_cast<double>(other.cores.size());
  }
  return threads / static_cast<double>(own.cores.size());
}

}  // namespace

Cluster share_machines(const std::vector<RankProfile>& profiles) {
  std::map<std::string_view, std::pair<int, Index>> machines;  // Number, and count of ranks.
  for (const RankProfile& profile : profiles) {
    ++machines.try_emplace(profile.host, static_cast<int>(machines.size()), 0).first->second.second;
  }
  Cluster cluster;
  for (const RankProfile& profile : profiles) {
    const auto [machine, neighbours] = machines[profile.host];
    Index memory = profile.memory;
    if (memory == 0) {
      // A quarter stays free for the page cache and the rest of the program.
      const Index share = profile.machine_memory / neighbours;
      memory = std::max(share / 4, std::min(share / 4 * 3, share - fixed_overhead));
    }
    Index threads = profile.threads;
    if (threads == 0) {
      const double ranks_per_core =
          crowding(profile, profiles, [](std::size_t) { return Index{1}; });
      threads = std::max<Index>(1, static_cast<Index>(1 / ranks_per_core + 1e-9));
      if (profile.core_allowance > 0) {
        threads = std::clamp<Index>(profile.core_allowance / neighbours, 1, threads);
      }
    }
    // More threads than this would leave too little for tiles.
    threads = std::min(threads, 2 + memory / (4 * bytes_per_thread));
    cluster.ranks.push_back(
        {machine, threads, memory - std::max<Index>(0, threads - 2) * bytes_per_thread});
  }
  return cluster;
}

std::vector<std::vector<Index>> divide_cores(const std::vector<RankProfile>& profiles,
                                             const Cluster& cluster) {
  // Narrow sets choose first, and wider ones on the same machine get what is left.
  std::map<std::tuple<int, std::size_t, std::vector<Index>>, std::vector<Rank>> groups;
  std::vector<std::vector<Index>> shares;
  for (Rank rank = 0; rank < cluster.size(); ++rank) {
    const WordSpan cores = profiles[shares.size()].cores;
    shares.emplace_back(cores.begin(), cores.end());
    groups[{cluster[rank].machine, cores.size(), shares.back()}].push_back(rank);
  }
  std::map<int, std::set<Index>> taken;
  for (const auto& [key, ranks] : groups) {
    std::vector<Index> cores = std::get<2>(key);
    std::set<Index>& used = taken[std::get<0>(key)];
    std::erase_if(cores, [&used](Index core) { return !used.insert(core).second; });
    Index spare = std::ssize(cores);
    for (const Rank rank : ranks) spare -= cluster[rank].threads;
    if (spare < 0) continue;
    auto next = cores.begin();
    Index waiting = std::ssize(ranks);
    for (const Rank rank : ranks) {
      const Index extra = spare / waiting--;
      spare -= extra;
      const auto end = next + cluster[rank].threads + extra;
      shares[static_cast<std::size_t>(rank)].assign(next, end);
      next = end;
    }
  }
  return shares;
}

bool has_cores_to_itself(Rank rank, const std::vector<RankProfile>& profiles,
                         const Cluster& cluster) {
  const auto threads_of = [&cluster](std::size_t other) { return cluster.ranks[other].threads; };
  return crowding(profiles[static_cast<std::size_t>(rank)], profiles, threads_of) < 1.001;
}

Index capacity_of(const Cluster& cluster, double spill_space) {
  double bytes = 0;
  int machines = 0;
  for (const RankFacts& rank : cluster.ranks) {
    bytes += static_cast<double>(rank.budget);
    machines = std::max(machines, rank.machine + 1);
  }
  return static_cast<Index>(std::min(bytes + spill_space * machines, 0x1p62));
}

}  // namespace tegula
