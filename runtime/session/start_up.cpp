#include "session/start_up.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>

#include "base/fail.hpp"
#include "base/settings.hpp"
#include "base/sizes.hpp"
#include "kernels/cpu/blis.hpp"
#include "passes/pass.hpp"
#include "session/build_check.hpp"
#include "session/machine.hpp"

namespace tegula {
namespace {

/// What a rank holds beside its budget: the program, MPI, the manager and two threads' BLIS panels.
constexpr Index fixed_overhead = 100 * mebibyte;
/// BLIS keeps each further thread's packing panels between tasks.
constexpr Index bytes_per_thread = 8 * mebibyte;

std::uint64_t hash_of_tables() {
  std::string all = TEGULA_VERSION;
  for (const std::string& name : op_names()) all += name + ",";
  for (const std::string& name : kernel_names()) all += name + ";";
  return std::hash<std::string>{}(all);
}

std::vector<std::string> split_names(const std::string& list) {
  std::vector<std::string> names;
  std::istringstream stream(list);
  for (std::string name; std::getline(stream >> std::ws, name, ',');) names.push_back(name);
  return names;
}

void require_writable_folder(const std::filesystem::path& folder, std::string_view option) {
  if (access((folder / ".").c_str(), W_OK) != 0) {
    refuse("{}: {}: {}", option, folder.string(), describe_errno(errno));
  }
}

void require_place_for(const std::optional<std::string>& file, std::string_view option) {
  if (file) require_writable_folder(std::filesystem::absolute(*file).parent_path(), option);
}

std::string choose_spill_dir(const Options& options) {
  std::string folder = spill_dir_of(options);
  if (!options.spill_dir || folder.empty()) return folder;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  require_writable_folder(folder, "spill-dir");
  return std::filesystem::absolute(folder);
}

void settle_own_options(Agreement& agreement, const World& world, const Options& given) {
  const Options& options = agreement.options = complete_options(given);
  if (options.local_ranks.value_or(1) > 1 && world.own_ranks().size() == 1) {
    refuse("local-ranks: under MPI the launcher sets the number of ranks");
  }
  agreement.graph = {world.size(), options.tile,
                     choose_passes(split_names(options.disable_passes.value_or("")))};
  agreement.spill_dir = choose_spill_dir(options);
  if (world.own_ranks().front() != manager_rank) return;
  require_place_for(options.stats, "stats");
  require_place_for(options.trace, "trace");
  require_place_for(options.report, "report");
}

void compare(const std::vector<RankProfile>& profiles, bool may_warn) {
  for (std::size_t rank = 0; rank < profiles.size(); ++rank) {
    const RankProfile& profile = profiles[rank];
    if (!profile.error.empty()) {
      refuse("{}{}", profile.error, rank > 0 ? fmt::format(" (on rank {})", rank) : "");
    }
    if (profile.tables != profiles[0].tables) {
      refuse(
          "rank {} on {} has other ops or another version of Tegula than rank 0: run one build "
          "everywhere, and register the same ops on every rank before the session starts",
          rank, profile.host);
    }
    if (may_warn && profile.blis_kernel != profiles[0].blis_kernel) {
      fmt::print(stderr,
                 "warning: BLIS uses its {} kernel on {} but {} on {}, so the last bits of a "
                 "product depend on where it runs\n",
                 profiles[0].blis_kernel, profiles[0].host, profile.blis_kernel, profile.host);
      may_warn = false;
    }
  }
}

/// How many of `neighbours`' threads would stand on each of a rank's cores, on average.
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

/// Takes every machine's spill folder to have as much room as this one's.
Index capacity_of(const Cluster& cluster, const std::string& spill_dir) {
  double bytes = 0;
  int machines = 0;
  for (const RankFacts& rank : cluster.ranks) {
    bytes += static_cast<double>(rank.budget);
    machines = std::max(machines, rank.machine + 1);
  }
  std::error_code no_folder;
  const auto disk = std::filesystem::space(spill_dir, no_folder);
  if (!no_folder) bytes += static_cast<double>(disk.available) * machines;
  return static_cast<Index>(std::min(bytes, 0x1p62));
}

void open_devices(Agreement& agreement, World& world, const std::vector<RankProfile>& profiles) {
  std::vector<std::string_view> hosts;
  std::vector<DeviceWish> wishes;
  for (const RankProfile& profile : profiles) {
    hosts.push_back(profile.host);
    wishes.push_back(profile.device);
  }
  agreement.devices = {world, hosts, wishes, agreement.options.device_memory};
  if (const std::string& unlikeness = agreement.devices.unlikeness();
      !unlikeness.empty() && world.own_ranks().front() == manager_rank &&
      !agreement.options.quiet.value_or(false)) {
    fmt::print(stderr, "warning: {}, so the last bits of a result depend on where it runs\n",
               unlikeness);
  }
  agreement.graph.device = agreement.devices.kind();
  agreement.graph.tf32 = agreement.devices.tf32();
  agreement.graph.capacity += agreement.devices.total_budget();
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

std::string spill_dir_of(const Options& options) {
  if (options.spill_dir) return *options.spill_dir == "none" ? "" : *options.spill_dir;
  const char* temporary = std::getenv("TMPDIR");
  return temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
}

Agreement agree(World& world, const Options& given) {
  require_one_build(world);
  Agreement agreement;
  std::string error;
  try {
    settle_own_options(agreement, world, given);
  } catch (const Error& refusal) {
    error = refusal.what();
  }
  const Options& options = agreement.options;
  const std::vector<Words> gathered = world.all_gather(
      packed(RankProfile{error, host_name(), usable_cores(), usable_memory(),
                         options.threads.value_or(0), options.memory.value_or(0), hash_of_tables(),
                         choose_blis_kernel(), core_allowance(), wish_of(options)}));
  std::vector<RankProfile> profiles;
  profiles.reserve(gathered.size());
  for (const Words& words : gathered) profiles.push_back(unpack<RankProfile>(words));

  const Rank own = world.own_ranks().front();
  compare(profiles, own == manager_rank && !options.quiet.value_or(false));
  const Cluster& cluster = agreement.cluster = share_machines(profiles);
  for (Rank rank = 0; rank < cluster.size(); ++rank) {
    if (cluster[rank].machine != cluster[own].machine) world.note_distant(rank);
  }
  agreement.graph.capacity = capacity_of(cluster, agreement.spill_dir);
  const auto own_index = static_cast<std::size_t>(own);
  const auto shares = divide_cores(profiles, cluster);
  // Ranks that are threads of one process stay together.
  if (world.own_ranks().size() == 1) {
    if (shares[own_index].size() < profiles[own_index].cores.size()) {
      world.keep(bind_to_cores(shares[own_index]));
    }
    for (std::size_t rank = 0; rank < shares.size(); ++rank) profiles[rank].cores = shares[rank];
  }
  const auto threads_of = [&cluster](std::size_t rank) { return cluster.ranks[rank].threads; };
  agreement.may_spin = crowding(profiles[own_index], profiles, threads_of) < 1.001;
  // Last, so that a driver's threads stay on the rank's cores.
  open_devices(agreement, world, profiles);
  return agreement;
}

}  // namespace tegula
