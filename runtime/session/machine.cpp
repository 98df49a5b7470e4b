#include "session/machine.hpp"

#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <limits>

#include "base/sizes.hpp"

namespace tegula {
namespace {

namespace fs = std::filesystem;
constexpr Index no_limit = std::numeric_limits<Index>::max();

std::vector<Index> cores_in(hwloc_topology_t topology) {
  std::vector<Index> cores;
  hwloc_bitmap_t bound = hwloc_bitmap_alloc();
  if (hwloc_get_cpubind(topology, bound, HWLOC_CPUBIND_THREAD) != 0) hwloc_bitmap_fill(bound);
  const int depth = hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
  for (hwloc_obj_t core = hwloc_get_next_obj_by_depth(topology, depth, nullptr); core != nullptr;
       core = core->next_cousin) {
    if (hwloc_bitmap_intersects(core->cpuset, bound) != 0) {
      cores.push_back(hwloc_bitmap_first(core->cpuset));
    }
  }
  hwloc_bitmap_free(bound);
  return cores;
}

/// A limit binds every group beneath it, so each level up to the mount point counts.
Index least_limit(const fs::path& mount, fs::path group, const char* file) {
  Index least = no_limit;
  for (;; group = group.parent_path()) {
    Index limit = 0;
    if (std::ifstream(mount / group / file) >> limit) least = std::min(least, limit);
    if (group.empty()) return least;
  }
}

Index cgroup_limit(const fs::path& root) {
  Index least = no_limit;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const fs::path group = fs::path(line.substr(second + 1)).relative_path();
    if (controllers.empty()) {
      least = std::min(least, least_limit(root / "sys/fs/cgroup", group, "memory.max"));
    } else if (controllers.find("memory") != std::string::npos) {
      least = std::min(least,
                       least_limit(root / "sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
    }
  }
  return least;
}

Index number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
}

Index slurm_limit() {
  Index megabytes = number_in("SLURM_MEM_PER_NODE");
  if (megabytes <= 0) megabytes = number_in("SLURM_MEM_PER_CPU") * number_in("SLURM_CPUS_ON_NODE");
  return megabytes > 0 ? megabytes * mebibyte : no_limit;
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<Index> usable_cores() {
  std::vector<Index> cores;
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) == 0) {
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    // That component visits every core in turn, which is slow beside busy ranks.
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(topology) == 0) cores = cores_in(topology);
    hwloc_topology_destroy(topology);
  }
  if (cores.empty()) cores.push_back(0);
  return cores;
}

Index usable_memory(const fs::path& root) {
  const Index physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min({physical, cgroup_limit(root), slurm_limit()});
}

}  // namespace tegula
