#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <filesystem>
#include <set>
#include <vector>

#include "base/fail.hpp"
#include "job/interpreter.hpp"
#include "launcher/calibrate_parts.hpp"
#include "sim/kernel_timer.hpp"

namespace tegula::launcher {
namespace {

/// One figure of a machine file, and the kernel whose times give it.
struct Target {
  std::string kernel;
  Rates MachineModel::*table;
  std::string entry = kernel;
};

/// A job, and what it shows beside the flops of kernels that no earlier sample has.
struct Sample {
  std::string job;
  std::vector<Target> targets;
};

constexpr auto flops = &MachineModel::flops_per_second;
constexpr auto bytes = &MachineModel::bytes_per_second;
constexpr auto elements = &MachineModel::elements_per_second;

/// A job's start that stores `x` and `y`, so that what follows finds them in memory.
std::string stored(std::string_view shape, std::string_view dtype = "float64") {
  return fmt::format(
      "x = keep(astype(uniform({0}), '{1}'))\ny = keep(astype(uniform({0}), '{1}'))\n"
      "str([sum(x), sum(y)])\n",
      shape, dtype);
}

/// A sample may rely on the figures of those before it.
std::vector<Sample> kernel_samples() {
  // Larger than the caches.
  const std::string large = stored("[4096, 2048]");
  const std::string square = stored("[2048, 2048]");
  std::vector<Sample> samples{
      // The first takes the pages that the others use.
      {large + "z = x + y\nstr(sum(z))\nstr([sum(x), sum(y), sum(z)])", {}},
      {large + "str([sum(x), sum(x * y)])", {{"reduce", bytes}}},
      {"x = uniform([4096, 1024])\nfor i in range(12):\n    x = x * 0.5 + i\nstr(sum(x))",
       {{"reduce", elements, "default"}}},
      {large + "str([sum(x), sum(x * y)])", {{"reduce", bytes}}},
      {large + "z = keep(x + y)\nstr(sum(z))\nstr([sum(x), sum(y), sum(z)])",
       {{"map", bytes, "default"}}},
      {"str(sum(uniform([4096, 4096])))", {{"draw_uniform", bytes}}},
      {"str(sum(normal([4096, 2048])))", {{"draw_normal", bytes}}},
      {large + "str(sum(x @ ones([2048, 1])))\nstr(sum(y @ ones([2048, 1])))", {{"gemm", bytes}}},
      // Most plans rest on this one, so it runs longest.
      {square + "str(sum(x @ y))\nstr(sum(y @ x))", {{"gemm", flops}}},
      {stored("[6144, 1024]") + "str(sum(x.T @ x))", {{"gemm_symmetric", flops}}},
      {stored("[2048, 2048]", "float32") + "str(sum(x @ y))", {{"gemm_float32", flops}}},
      {stored("[400, 400]", "int64") + "str(sum(x @ y))", {{"gemm_int64", flops}}},
      {square + "str(sum(cumulative_sum(x, axis=0)))", {{"scan", bytes}}},
      {"str(sum(sort(uniform([2097152]))))", {{"sort_runs", flops}, {"merge_runs", bytes}}},
      {large + "str(sum(concat([x[1:], y])))", {{"copy_pieces", bytes}}},
      // Large enough for the tiles that large matrices get.
      {"str(sum(cholesky(uniform([3584, 3584]) + 3584 * eye(3584))))", {}},
      {"str(sum(lu(uniform([2048, 2048]))[2]))", {}},
      {"str(sum(qr(uniform([2048, 1536]))[1]))", {}},
      {"str(sum(eigh(uniform([768, 768]))[1]))", {}}};
  for (const std::string& function : costly_function_names()) {
    const bool is_binary = function == "floor_divide" || function == "remainder" ||
                           function == "pow" || function == "atan2" || function == "hypot" ||
                           function == "nextafter";
    // Jobs reach erfc through gelu alone.
    samples.push_back(
        {fmt::format("x = uniform([1024, 1024], low={0}, high={0} + 1)\n"
                     "str(sum({1}(x{2})))",
                     function == "acosh" ? 1 : 0, function == "erfc" ? "gelu" : function,
                     is_binary ? ", 0.7" : ""),
         {{"reduce", elements, function}}});
  }
  return samples;
}

/// Finds the rate at which the model's times add up to the measured ones.
void fit(MachineModel& machine, const Target& target, const std::vector<TimedWork>& timings) {
  std::vector<const TimedWork*> tasks;
  for (const TimedWork& timed : timings) {
    if (timed.work.name == target.kernel) tasks.push_back(&timed);
  }
  if (tasks.empty()) return;
  double& rate = (machine.*target.table)[target.entry];
  double too_slow = 1e3;
  double too_fast = 1e12;
  while (too_fast > too_slow * 1.001) {
    rate = std::sqrt(too_slow * too_fast);
    double excess = 0;
    for (const TimedWork* task : tasks) excess += seconds_for(task->work, machine) - task->seconds;
    (excess > 0 ? too_slow : too_fast) = rate;
  }
}

/// Fits the flops of each kernel that declares some and has not been seen before.
void fit_new_kernels(MachineModel& machine, const std::vector<TimedWork>& timings,
                     std::set<std::string_view>& seen) {
  for (const TimedWork& timed : timings) {
    if (timed.work.flops > 0 && seen.insert(timed.work.name).second) {
      fit(machine, {std::string(timed.work.name), flops}, timings);
    }
  }
}

/// Each figure is the median of three rounds, since other work disturbs a machine now and then.
void run_samples(MachineModel& machine, World& world, const std::vector<Sample>& samples,
                 const job::Params& params = {}) {
  KernelTimer timer;
  std::array<MachineModel, 3> rounds{machine, machine, machine};
  for (MachineModel& round : rounds) {
    std::set<std::string_view> seen;
    for (const Sample& sample : samples) {
      world.all_gather({0});
      job::run(sample.job, "calibration", {.params = params});
      const std::vector<TimedWork> timings = timer.take_timings();
      for (const Target& target : sample.targets) {
        fit(round, target, timings);
        seen.insert(target.kernel);
      }
      fit_new_kernels(round, timings, seen);
    }
  }
  for (const auto table : {flops, bytes, elements}) {
    for (const auto& [name, first] : rounds[0].*table) {
      const auto [low, high] =
          std::minmax((rounds[1].*table).at(name), (rounds[2].*table).at(name));
      (machine.*table)[name] = slowest(world, std::clamp(first, low, high));
    }
  }
}

}  // namespace

double slowest(World& world, double speed) {
  for (const Words& other : world.all_gather({std::bit_cast<Word>(speed)})) {
    speed = std::min(speed, std::bit_cast<double>(other.front()));
  }
  return speed;
}

void measure_kernels(MachineModel& machine, World& world) {
  run_samples(machine, world, kernel_samples());
  // Kernels that have no sample are mostly slower than a product.
  machine.flops_per_second["default"] = machine.flops_per_second["gemm"] / 2;
}

void measure_file_kernels(MachineModel& machine, const std::string& folder) {
  const auto remove = [](const std::string* path) {
    std::error_code ignored;
    std::filesystem::remove_all(*path, ignored);
  };
  std::string path = folder + "/tegula-calibration-XXXXXX";
  if (mkdtemp(path.data()) == nullptr) fail("{}: {}", folder, describe_errno(errno));
  const std::unique_ptr<const std::string, decltype(remove)> remover(&path, remove);
  const std::string start = "x = uniform([{}, 1024])\nfile = param('folder') + '/x.{}'\n";
  const auto round_trip = [&start](Index rows, std::string_view format) {
    return fmt::format(fmt::runtime(start), rows, format) + "save(file, x)\nstr(sum(load(file)))";
  };
  run_samples(machine, *make_local_world(1),
              {{round_trip(8192, "npy"), {{"write_box", bytes}, {"read_box", bytes}}},
               {round_trip(1024, "csv"), {{"append_text", bytes}, {"read_text", bytes}}}},
              {{"folder", path}});
}

}  // namespace tegula::launcher
