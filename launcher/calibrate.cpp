#include "launcher/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <set>
#include <thread>

#include "api/standard_output.hpp"
#include "base/fail.hpp"
#include "base/settings.hpp"
#include "io/file_versions.hpp"
#include "job/interpreter.hpp"
#include "launcher/calibrate_parts.hpp"
#include "launcher/command.hpp"
#include "session/machine.hpp"
#include "session/start_up.hpp"
#include "sim/kernel_timer.hpp"
#include "sim/planner.hpp"
#include "transport/launch.hpp"
#include "worker/buffer_pool.hpp"

namespace tegula::launcher {
namespace {

constexpr Index tile_bytes = 8 * mebibyte;
constexpr Index sample_bytes = 16 * tile_bytes;

/// Collective. Fresh pages, and a copy between ranks for when there is no second rank to try it
/// with. It takes as many pages as a job might: the first few are often those that another process
/// has just freed, which a virtual machine hands out several times faster.
void measure_memory(MachineModel& machine, World& world) {
  const Index share = machine.memory / (4 * std::max(machine.cores, Index{1}));
  const Index count = std::clamp(share, 2 * tile_bytes, 4 * sample_bytes) / tile_bytes;
  const auto bytes = static_cast<double>(count * tile_bytes);
  BufferPool pool(gibibyte, nullptr);
  std::vector<TileBytes> tiles(static_cast<std::size_t>(count));
  for (TileBytes& tile : tiles) {
    tile = pool.allocate(tile_bytes);
    if (tile.data == nullptr) fail("calibrate: the system has too little memory");
  }
  const auto copy_on = [&tiles] {
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      std::copy_n(tiles[(i + tiles.size() - 1) % tiles.size()].data, tile_bytes, tiles[i].data);
    }
  };
  const double fresh = seconds_of(copy_on);
  const double again = seconds_of(copy_on);
  machine.shared_memory.fresh_bytes_per_second =
      slowest(world, bytes / std::max(fresh - again, fresh / 10));
  machine.shared_memory.bytes_per_second = bytes / again;
  for (const TileBytes& tile : tiles) pool.release(tile);
}

void measure_disk(MachineModel& machine, const std::string& folder) {
  BufferPool pool(gibibyte, nullptr);
  const TileBytes tile = pool.allocate(tile_bytes);
  if (tile.data == nullptr) fail("calibrate: the system has too little memory");
  std::fill_n(tile.data, tile.size, std::byte{1});
  SpillFile file(folder);
  std::vector<SpillSlot> slots(sample_bytes / tile_bytes);
  MachineModel::Disk& disk = machine.disk;
  disk.space = static_cast<Index>(std::filesystem::space(folder).available);
  disk.write_bytes_per_second = sample_bytes / seconds_of([&] {
                                  for (SpillSlot& slot : slots) slot = file.write(tile, true);
                                });
  disk.read_bytes_per_second = sample_bytes / seconds_of([&] {
                                 for (const SpillSlot& slot : slots) file.read(slot, tile.data);
                               });
  pool.release(tile);
}

/// The manager's cost is that of a product on many ranks, where most tasks need a transfer.
void measure_manager(MachineModel& machine) {
  PlanSettings settings{.ranks = 64, .times_manager = true};
  settings.machine.runtime.message_seconds = 0;
  settings.machine.shared_memory.bytes_per_second = INFINITY;
  const Planner planner(settings);
  job::run("str(sum(keep(uniform([32768, 32768])) @ keep(uniform([32768, 32768]))))",
           "calibration");
  const Stats stats = planner.stats();
  machine.runtime.manager_task_seconds = stats.manager_seconds / static_cast<double>(stats.tasks);
}

/// What tiny tasks and nodes cost beyond the manager's share.
void measure_small_work(MachineModel& machine) {
  constexpr Index count = 20000;
  constexpr double least = 1e-7;
  MachineModel::Runtime& runtime = machine.runtime;
  const auto seconds_each = [](const std::string& job) {
    const KernelTimer timer(1);
    return seconds_of([&job] { job::run(job, "calibration"); }) / count;
  };
  const double task = seconds_each(fmt::format("x = keep(ones([{}]))\nstr(x[0])\nx", count));
  runtime.task_seconds = std::max(least, task - runtime.manager_task_seconds);
  const double step = seconds_each(
      fmt::format("x = ones([1, 1])\nfor i in range({}):\n    x = x @ x + 1\nstr(x)", count));
  runtime.node_seconds =
      std::max(least, step - runtime.task_seconds - runtime.manager_task_seconds);
}

/// The spill folder, or the usual one if spilling is forbidden.
std::string scratch_folder(const Options& options) {
  const std::string folder = spill_dir_of(options);
  return folder.empty() ? spill_dir_of(Options{}) : folder;
}

/// A job that spans machines shows how many cores it gets on each. Otherwise all of them count.
Index count_cores(const std::vector<Words>& hosts, const std::vector<Words>& cores) {
  std::set<Index> on_first_host;
  bool spans_machines = false;
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    if (hosts[rank] == hosts[0]) {
      on_first_host.insert(cores[rank].begin(), cores[rank].end());
    } else {
      spans_machines = true;
    }
  }
  return std::max<Index>(
      1, spans_machines ? std::ssize(on_first_host) : std::thread::hardware_concurrency());
}

/// Collective. Returns which links there were no ranks to measure.
std::string measure_together(MachineModel& machine, World& world) {
  const Rank own = world.own_ranks().front();
  const std::vector<Words> hosts = world.all_gather(packed(std::string_view(host_name())));
  machine.cores = count_cores(hosts, world.all_gather(usable_cores()));
  machine.memory = usable_memory();
  measure_memory(machine, world);
  std::string missing;
  for (const bool near : {true, false}) {
    const auto found = std::find_if(hosts.begin() + 1, hosts.end(),
                                    [&](const Words& host) { return (host == hosts[0]) == near; });
    const auto partner = static_cast<Rank>(found - hosts.begin());
    if (found == hosts.end()) {
      missing += near ? "# [shared_memory] is estimated: no two ranks shared the first machine.\n"
                      : "# [network] is not measured: all ranks were on one machine.\n";
    } else if (own == manager_rank || own == partner) {
      (near ? measure_shared_memory : measure_network)(machine, world.transport(own), own,
                                                       partner - own);
    }
    world.all_gather({0});
  }
  measure_kernels(machine, world);
  return missing;
}

std::string measure_on_all_ranks(MachineModel& machine) {
  const std::unique_ptr<World> world =
      launcher_rank() ? make_mpi_world(std::nullopt) : make_local_world(1);
  try {
    return measure_together(machine, *world);
  } catch (const std::exception& error) {
    if (world->size() == 1) throw;
    // The others wait for this rank.
    fmt::print(stderr, "rank {} cannot calibrate: {}\n", world->own_ranks().front(), error.what());
    world->abort();
  }
  return "";
}

}  // namespace

void calibrate(const Options& options, const std::string& file) {
  const std::string folder = scratch_folder(complete_options(options));
  MachineModel machine;
  const std::string missing = measure_on_all_ranks(machine);
  if (!is_speaker()) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  measure_file_kernels(machine, folder);
  measure_disk(machine, folder);
  measure_manager(machine);
  measure_small_work(machine);
  io::DraftFile(file, fmt::format("# Measured on {} by 'tegula doctor --calibrate'.\n{}{}",
                                  host_name(), missing, machine_file_text(machine)))
      .commit();
  write_standard_output(fmt::format("Wrote {}: {} cores a machine, {:.1f} GFLOP/s a core\n", file,
                                    machine.cores, machine.flops_per_second["gemm"] / 1e9));
}

}  // namespace tegula::launcher
