#pragma once

#include <string_view>
#include <vector>

#include "manager/cluster.hpp"
#include "session/devices.hpp"

// How ranks share their machines. It follows from their profiles alone, so all ranks agree.

namespace tegula {

/// What each rank tells all others before any work.
struct RankProfile {
  std::string_view error;
  std::string_view host;
  WordSpan cores;
  Index machine_memory = 0;
  /// Zero where the option is not given.
  Index threads = 0;
  Index memory = 0;
  /// Of the version and the names in the op and kernel tables.
  std::uint64_t tables = 0;
  std::string_view blis_kernel;
  /// See `core_allowance`.
  Index core_allowance = 0;
  DeviceWish device{};

  auto fields() {
    return std::tie(error, host, cores, machine_memory, threads, memory, tables, blis_kernel,
                    core_allowance, device);
  }
};

/// Shares each machine's cores and memory out among its ranks.
Cluster share_machines(const std::vector<RankProfile>& profiles);

/// Each rank's cores. Ranks that may use the same ones divide them, neighbours together, if there
/// is one for every thread. Otherwise they go on sharing them.
std::vector<std::vector<Index>> divide_cores(const std::vector<RankProfile>& profiles,
                                             const Cluster& cluster);

/// Whether the cores in the rank's profile have no more than one thread each.
bool has_cores_to_itself(Rank rank, const std::vector<RankProfile>& profiles,
                         const Cluster& cluster);

/// What all budgets and disks hold together, if each machine can spill `spill_space` bytes.
Index capacity_of(const Cluster& cluster, double spill_space);

}  // namespace tegula
