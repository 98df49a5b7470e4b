#include "session/start_up.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "base/fail.hpp"
#include "base/settings.hpp"
#include "kernels/cpu/blis.hpp"
#include "passes/pass.hpp"
#include "session/build_check.hpp"
#include "session/machine.hpp"
#include "session/record_files.hpp"

namespace tegula {
namespace {

std::uint64_t hash_of_tables() {
  std::string all = TEGULA_VERSION;
  for (const std::string& name : op_names()) all += name + ",";
  for (const std::string& name : kernel_names()) all += name + ";";
  return std::hash<std::string>{}(all);
}

std::string choose_spill_dir(const Options& options) {
  std::string folder = spill_dir_of(options);
  if (!options.spill_dir || folder.empty()) return folder;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  if (access((folder + "/.").c_str(), W_OK) != 0) {
    refuse("spill-dir: {}: {}", folder, describe_errno(errno));
  }
  return std::filesystem::absolute(folder);
}

void settle_own_options(Agreement& agreement, const World& world, const Options& given) {
  const Options& options = agreement.options = complete_options(given);
  if (options.local_ranks.value_or(1) > 1 && world.own_ranks().size() == 1) {
    refuse("local-ranks: under MPI the launcher sets the number of ranks");
  }
  agreement.graph = graph_settings_of(options, world.size());
  agreement.spill_dir = choose_spill_dir(options);
  if (world.own_ranks().front() == manager_rank) settle_record_files(agreement.options);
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

/// Zero if there is no such folder.
double free_space_in(const std::string& folder) {
  std::error_code no_folder;
  const auto disk = std::filesystem::space(folder, no_folder);
  return no_folder ? 0 : static_cast<double>(disk.available);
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

GraphSettings graph_settings_of(const Options& options, Rank ranks) {
  std::vector<std::string> disabled;
  std::istringstream names(options.disable_passes.value_or(""));
  for (std::string name; std::getline(names >> std::ws, name, ',');) disabled.push_back(name);
  return {ranks, options.tile, choose_passes(disabled)};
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
  // Every machine's spill folder is taken to have as much room as this one's.
  agreement.graph.capacity = capacity_of(cluster, free_space_in(agreement.spill_dir));
  const auto own_index = static_cast<std::size_t>(own);
  const auto shares = divide_cores(profiles, cluster);
  // Ranks that are threads of one process stay together.
  if (world.own_ranks().size() == 1) {
    if (shares[own_index].size() < profiles[own_index].cores.size()) {
      world.keep(bind_to_cores(shares[own_index]));
    }
    for (std::size_t rank = 0; rank < shares.size(); ++rank) profiles[rank].cores = shares[rank];
  }
  agreement.may_spin = has_cores_to_itself(own, profiles, cluster);
  // Last, so that a driver's threads stay on the rank's cores.
  open_devices(agreement, world, profiles);
  return agreement;
}

}  // namespace tegula
