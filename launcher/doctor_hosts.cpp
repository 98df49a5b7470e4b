#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "base/fail.hpp"
#include "base/sizes.hpp"
#include "kernels/cpu/blis.hpp"
#include "launcher/doctor.hpp"
#include "launcher/text.hpp"
#include "session/machine.hpp"

namespace tegula::launcher {
namespace {

/// What only a rank itself can see.
struct RankView {
  std::string_view host;
  WordSpan cores;
  Index machine_cores = 0;
  Index core_allowance = 0;
  bool chose_threads = false;
  Index machine_memory = 0;
  Index free_memory = 0;
  std::string_view blis_kernel;
  bool can_run_kernel = true;
  std::string_view processor;
  std::string_view gpus;
  Verdict spill_verdict = Verdict::ok;
  std::string_view spill_text;
  std::string_view spill_remedy;

  auto fields() {
    return std::tie(host, cores, machine_cores, core_allowance, chose_threads, machine_memory,
                    free_memory, blis_kernel, can_run_kernel, processor, gpus, spill_verdict,
                    spill_text, spill_remedy);
  }
};

struct HostRank {
  RankFacts facts;
  RankView view;
};
using Host = std::vector<HostRank>;

/// What follows the colon on the first line with that key, in a file of /proc.
std::string value_in(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::size_t start = line.find_first_not_of(": \t", key.size());
    if (line.starts_with(key) && start != std::string::npos) return line.substr(start);
  }
  return "";
}

Index count_gpus() {
  Index count = 0;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/dev/dri", ignored)) {
    count += entry.path().filename().string().starts_with("renderD") ? 1 : 0;
  }
  const std::filesystem::directory_iterator nvidia("/proc/driver/nvidia/gpus", ignored);
  return std::max<Index>(count, std::distance(nvidia, {}));
}

/// What follows the processor in the finding on devices.
std::string describe_gpus(const RankDevice* own) {
  if (own != nullptr) {
    return fmt::format("; jobs use {} on {}, with up to {} for a rank",
                       name_of(own->device->kind()), own->device->name(),
                       describe_size(own->budget));
  }
  std::string usable;
  std::string reasons;
  for (const DeviceKind kind : {DeviceKind::cuda, DeviceKind::opencl}) {
    try {
      usable += fmt::format("; {} ({})", name_of(kind), fmt::join(devices_of(kind), ", "));
    } catch (const Error& error) {
      reasons += fmt::format("; {}", error.what());
    }
  }
  const Index cards = count_gpus();
  if (!usable.empty() || cards == 0) return usable;
  return fmt::format("; the {} cannot be used{}", counted(cards, "GPU"), reasons);
}

/// BLIS reads a name in BLIS_ARCH_TYPE as 0, which is its kernel for AVX-512.
bool can_run([[maybe_unused]] std::string_view blis_kernel) {
#ifdef __x86_64__
  if (blis_kernel == "skx" || blis_kernel == "knl") return __builtin_cpu_supports("avx512f");
#endif
  return true;
}

Words own_view(const Options& options, const RankDevice* device) {
  const Finding spill = examine_spill_folder(options);
  const std::string free = value_in("/proc/meminfo", "MemAvailable");
  return packed(RankView{host_name(), usable_cores(), machine_cores(), core_allowance(),
                         options.threads.has_value(), usable_memory(),
                         std::strtoll(free.c_str(), nullptr, 10) * kibibyte, choose_blis_kernel(),
                         can_run(choose_blis_kernel()), value_in("/proc/cpuinfo", "model name"),
                         describe_gpus(device), spill.verdict, spill.text, spill.remedy});
}

/// "0-3,8".
std::string describe_cores(WordSpan cores) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < cores.size(); first = ++last) {
    while (last + 1 < cores.size() && cores[last + 1] == cores[last] + 1) ++last;
    text += fmt::format("{}{}", first > 0 ? "," : "", cores[first]);
    if (last > first) text += fmt::format("-{}", cores[last]);
  }
  return text;
}

/// How a host's cores are used.
struct CoreUse {
  explicit CoreUse(const Host& host) {
    std::set<Index> all;
    for (const HostRank& rank : host) {
      threads += rank.facts.threads;
      all.insert(rank.view.cores.begin(), rank.view.cores.end());
      claims += std::ssize(rank.view.cores);
      available = std::max(available, rank.view.machine_cores);
    }
    bound = std::ssize(all);
    // A launcher may give each rank a cpuset of its own.
    available = std::max(available, bound);
    const Index allowance = host.front().view.core_allowance;
    if (allowance > 0) available = std::min(available, allowance);
  }

  Index threads = 0;
  Index available = 0;
  /// Cores that some rank may run on, and the same with repeats.
  Index bound = 0;
  Index claims = 0;
};

Finding check_cores(const CoreUse& use) {
  const std::string text =
      fmt::format("{} on {}", counted(use.threads, "thread"), counted(use.available, "core"));
  if (use.threads <= use.available) return {Verdict::ok, "cores", "", text};
  return {Verdict::fault, "cores", "", "oversubscribed: " + text,
          "start fewer ranks on each host, lower --threads, or ask for more cores."};
}

Finding check_binding(const Host& host, const CoreUse& use) {
  const auto finding = [](Verdict verdict, const std::string& text) {
    return Finding{verdict, "binding", "", text,
                   "let Tegula divide the cores: mpirun --bind-to none, or srun --cpu-bind=none "
                   "with --cpus-per-task N, and no taskset."};
  };
  const bool has_idle_cores = use.bound < use.available;
  const std::string idle =
      fmt::format("{} of {} {} idle", use.available - use.bound, counted(use.available, "core"),
                  use.available - use.bound == 1 ? "stays" : "stay");
  if (use.claims > use.bound && use.threads <= use.available) {
    return finding(Verdict::fault,
                   fmt::format("the cores of {} overlap: together they have {}",
                               counted(std::ssize(host), "rank"), counted(use.bound, "core")));
  }
  std::string shares;
  for (const auto& [facts, view] : host) {
    const Index cores = std::ssize(view.cores);
    if (facts.threads > cores && cores < use.available) {
      return finding(Verdict::fault,
                     fmt::format("all {} threads of a rank are bound to {}", facts.threads,
                                 cores == 1 ? "one core" : counted(cores, "core")));
    }
    shares += (shares.empty() ? "" : " | ") + describe_cores(view.cores);
  }
  if (has_idle_cores && !host.front().view.chose_threads) {
    return use.claims == std::ssize(host)
               ? finding(Verdict::fault, "all threads of a rank are bound to one core, and " + idle)
               : finding(Verdict::warning, idle);
  }
  return {Verdict::ok, "binding", "", "cores by rank: " + shares};
}

Finding check_blis(const RankView& view, std::string_view first_kernel) {
  const std::string_view kernel = view.blis_kernel;
  const std::string text = fmt::format("the {} kernel", kernel);
  if (kernel == "generic") {
    return {Verdict::fault, "BLIS", "", text + " is many times slower than a tuned one",
            "unset BLIS_ARCH_TYPE, or build with a BLIS that knows this processor."};
  }
  if (!view.can_run_kernel) {
    return {Verdict::fault, "BLIS", "", text + " needs AVX-512, which this processor lacks",
            "unset BLIS_ARCH_TYPE."};
  }
  if (kernel == first_kernel) return {Verdict::ok, "BLIS", "", text};
  return {Verdict::warning, "BLIS", "",
          fmt::format("{} differs from rank 0's {}, so a product's last bits depend on the rank",
                      text, first_kernel),
          "ask for nodes of one kind (sbatch --constraint), or give all one BLIS_ARCH_TYPE."};
}

Finding check_memory(const Host& host) {
  Index budgets = 0;
  for (const HostRank& rank : host) budgets += rank.facts.budget;
  const RankView& view = host.front().view;
  const std::string text = fmt::format("the ranks' budgets take {} of {}", describe_size(budgets),
                                       describe_size(view.machine_memory));
  if (budgets > view.machine_memory) {
    return {Verdict::fault, "memory", "", text + ", so the system may kill a job",
            "lower --memory, which counts for each rank, or ask for more (sbatch --mem)."};
  }
  if (view.free_memory > 0 && budgets > view.free_memory) {
    return {Verdict::warning, "memory", "",
            fmt::format("{}, but only {} is free", text, describe_size(view.free_memory)),
            "lower --memory, or end the other programs there."};
  }
  return {Verdict::ok, "memory", "", text};
}

Finding check_devices(const RankView& view) {
  std::string text = "cpu";
  if (!view.processor.empty()) text += fmt::format(" ({})", view.processor);
  text += view.gpus;
  return {Verdict::ok, "devices", "", text};
}

Findings check_host(const Host& host, std::string_view first_kernel) {
  const CoreUse use(host);
  Findings findings{{Verdict::ok, "hosts", "", counted(std::ssize(host), "rank")},
                    check_cores(use),
                    check_binding(host, use),
                    check_memory(host),
                    check_devices(host.front().view)};
  for (const HostRank& rank : host) {
    const RankView& view = rank.view;
    findings.push_back(check_blis(view, first_kernel));
    // Ranks see the free room at different moments.
    if (&rank != &host.front() && view.spill_verdict == Verdict::ok) continue;
    findings.push_back({view.spill_verdict, "spill", "", std::string(view.spill_text),
                        std::string(view.spill_remedy)});
  }
  for (Finding& finding : findings) finding.host = host.front().view.host;
  return findings;
}

}  // namespace

Findings examine_hosts(World& world, const Agreement& agreement, const Options& options) {
  const std::vector<Words> views =
      world.all_gather(own_view(options, agreement.devices.opened_at(world.own_ranks().front())));
  std::map<int, Host> hosts;
  for (Rank rank = 0; rank < world.size(); ++rank) {
    const RankFacts& facts = agreement.cluster[rank];
    hosts[facts.machine].push_back(
        {facts, unpack<RankView>(views[static_cast<std::size_t>(rank)])});
  }
  Findings findings;
  for (const auto& [machine, host] : hosts) {
    const Findings own = check_host(host, unpack<RankView>(views.front()).blis_kernel);
    findings.insert(findings.end(), own.begin(), own.end());
  }
  return findings;
}

}  // namespace tegula::launcher
