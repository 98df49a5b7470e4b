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

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap empty_bitmap() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

/// The cores that this process's cpuset allows. It has none if hwloc cannot tell.
class Topology {
 public:
  Topology() {
    if (hwloc_topology_init(&handle_) != 0) throw std::bad_alloc();
    hwloc_topology_set_all_types_filter(handle_, HWLOC_TYPE_FILTER_KEEP_NONE);
    for (const hwloc_obj_type_t type : {HWLOC_OBJ_PACKAGE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_CORE}) {
      hwloc_topology_set_type_filter(handle_, type, HWLOC_TYPE_FILTER_KEEP_ALL);
    }
    // That component visits every core in turn, which is slow beside busy ranks.
    hwloc_topology_set_components(handle_, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    if (hwloc_topology_load(handle_) != 0) return;
    const int depth = hwloc_get_type_or_below_depth(handle_, HWLOC_OBJ_CORE);
    for (hwloc_obj_t core = hwloc_get_next_obj_by_depth(handle_, depth, nullptr); core != nullptr;
         core = core->next_cousin) {
      cores_.push_back(core->cpuset);
    }
  }
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;
  ~Topology() { hwloc_topology_destroy(handle_); }

  /// Each core's hardware threads.
  const std::vector<hwloc_const_cpuset_t>& cores() const { return cores_; }

  Bitmap binding() const {
    Bitmap bound = empty_bitmap();
    if (cores_.empty() || hwloc_get_cpubind(handle_, bound.get(), HWLOC_CPUBIND_THREAD) != 0) {
      hwloc_bitmap_fill(bound.get());
    }
    return bound;
  }

  void bind(pid_t thread, const Bitmap& to) const {
    if (!cores_.empty()) hwloc_set_proc_cpubind(handle_, thread, to.get(), HWLOC_CPUBIND_THREAD);
  }

 private:
  hwloc_topology_t handle_ = nullptr;
  std::vector<hwloc_const_cpuset_t> cores_;
};

class Binding {
 public:
  explicit Binding(const std::vector<Index>& cores) {
    const Bitmap narrowed = empty_bitmap();
    for (const hwloc_const_cpuset_t core : topology_.cores()) {
      if (std::count(cores.begin(), cores.end(), hwloc_bitmap_first(core)) > 0) {
        hwloc_bitmap_or(narrowed.get(), narrowed.get(), core);
      }
    }
    hwloc_bitmap_and(narrowed.get(), narrowed.get(), before_.get());
    topology_.bind(thread_, narrowed);
  }
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  ~Binding() { topology_.bind(thread_, before_); }

 private:
  Topology topology_;
  Bitmap before_ = topology_.binding();
  pid_t thread_ = gettid();
};

/// The folders of this process's groups for a controller, in either version of cgroups. A limit
/// binds every group beneath it, so each level up to the mount point counts.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = "," + line.substr(first + 1, second - first - 1) + ",";
    const bool is_unified = controllers == ",,";
    if (!is_unified && controllers.find("," + controller + ",") == std::string::npos) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (is_unified ? "" : controller);
    fs::path group = fs::path(line.substr(second + 1)).relative_path();
    for (; !group.empty(); group = group.parent_path()) folders.push_back(mount / group);
    folders.push_back(mount);
  }
  return folders;
}

Index cgroup_memory(const fs::path& root) {
  Index least = no_limit;
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      Index limit = 0;
      if (std::ifstream(folder / file) >> limit) least = std::min(least, limit);
    }
  }
  return least;
}

Index cgroup_cores(const fs::path& root) {
  Index least = no_limit;
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    Index quota = 0;
    Index period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) least = std::min(least, (quota + period - 1) / period);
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
  const Topology topology;
  const Bitmap bound = topology.binding();
  std::vector<Index> cores;
  for (const hwloc_const_cpuset_t core : topology.cores()) {
    if (hwloc_bitmap_intersects(core, bound.get()) != 0) cores.push_back(hwloc_bitmap_first(core));
  }
  if (cores.empty()) cores.push_back(0);
  return cores;
}

Index machine_cores() { return std::max<Index>(1, std::ssize(Topology().cores())); }

Index core_allowance(const fs::path& root) {
  Index least = cgroup_cores(root);
  if (const Index granted = number_in("SLURM_CPUS_ON_NODE"); granted > 0) {
    least = std::min(least, granted);
  }
  return least == no_limit ? 0 : least;
}

std::shared_ptr<void> bind_to_cores(const std::vector<Index>& cores) {
  return std::make_shared<Binding>(cores);
}

Index usable_memory(const fs::path& root) {
  const Index physical = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min({physical, cgroup_memory(root), slurm_limit()});
}

}  // namespace tegula
