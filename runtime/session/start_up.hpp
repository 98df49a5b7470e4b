#pragma once

#include <string>
#include <vector>

#include <tegula/options.hpp>

#include "graph/graph.hpp"
#include "manager/cluster.hpp"
#include "session/devices.hpp"
#include "transport/transport.hpp"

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

/// The folder for spill files, which need not exist; empty if spilling is forbidden.
std::string spill_dir_of(const Options& options);

/// What the ranks have agreed on, and this process's own options.
struct Agreement {
  Options options;
  GraphSettings graph;
  Cluster cluster;
  /// Empty if spilling is forbidden.
  std::string spill_dir;
  /// This rank's threads have cores to themselves.
  bool may_spin = false;
  SessionDevices devices;
};

/// Collective. Every rank throws if any rank's options are bad, or their programs differ.
/// Binds the calling thread to the rank's cores while `world` lives.
Agreement agree(World& world, const Options& given);

}  // namespace tegula
