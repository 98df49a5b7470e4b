#include "transport/launch.hpp"

#include <array>
#include <cstdlib>
#include <string>

#include "base/fail.hpp"

namespace tegula {
namespace {

std::optional<int> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return static_cast<int>(std::strtol(text, nullptr, 10));
}

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

bool always() { return true; }

/// A batch script has a rank and a task count too, but no step. A terminal runs on one task alone.
bool is_slurm_step() { return is_set("SLURM_STEP_NUM_TASKS") && !is_set("SLURM_PTY_PORT"); }

/// Another MPI's mpiexec may itself run in a step, and then its variables differ from the step's.
bool is_slurm_pmi_step() {
  return is_slurm_step() && number_in("PMI_SIZE") == number_in("SLURM_STEP_NUM_TASKS");
}

/// The job's script is task 1. Some versions of PBS count in hexadecimal.
bool is_pbs_task() {
  const char* task = std::getenv("PBS_TASKNUM");
  return task != nullptr && std::strtoll(task, nullptr, 16) > 1;
}

struct KnownLauncher {
  std::string_view name;
  const char* rank;
  const char* copies;
  bool (*applies)();
  bool has_pmix;
  std::string_view remedy;
};

constexpr std::string_view use_own_mpirun =
    "Start it with the mpirun of the MPI that Tegula was built with";
constexpr std::string_view use_pmix =
    "Start it with 'srun --mpi=pmix', or with mpirun inside the allocation";

/// A launcher comes before those that it may run under.
constexpr std::array<KnownLauncher, 8> known_launchers{{
    {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", always, true, use_own_mpirun},
    {"a PMIx launcher", "PMIX_RANK", "SLURM_STEP_NUM_TASKS", always, true, use_own_mpirun},
    {"srun", "PMI_RANK", "PMI_SIZE", is_slurm_pmi_step, false, use_pmix},
    {"another MPI's mpiexec", "PMI_RANK", "PMI_SIZE", always, false, use_own_mpirun},
    {"MVAPICH's launcher", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", always, false,
     use_own_mpirun},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", is_slurm_step, false, use_pmix},
    {"pbsdsh", "PBS_VNODENUM", "PBS_NP", is_pbs_task, false, use_own_mpirun},
    {"pbsdsh", "PBS_NODENUM", "PBS_NP", is_pbs_task, false, use_own_mpirun},
}};

}  // namespace

std::optional<Launched> find_launch() {
  const char* choice = std::getenv("TEGULA_LAUNCHER");
  if (choice != nullptr && std::string_view(choice) == "none") return std::nullopt;
  for (const KnownLauncher& known : known_launchers) {
    const std::optional<int> rank = number_in(known.rank);
    if (!rank || !known.applies()) continue;
    const int copies = number_in(known.copies).value_or(0);
    // One copy needs no MPI, which might not even start under this launcher.
    if (copies == 1 && !known.has_pmix) return std::nullopt;
    return Launched{known.name, *rank, copies, known.has_pmix, known.remedy};
  }
  return std::nullopt;
}

std::optional<int> launcher_rank() {
  const std::optional<Launched> launch = find_launch();
  return launch ? std::optional(launch->rank) : std::nullopt;
}

void refuse_lone_copies(const Launched& launch) {
  refuse(
      "{} started {} copies of this program, but each sees a world of one rank and would do the "
      "whole job by itself.\n{}. If the copies are meant to be separate jobs, set "
      "TEGULA_LAUNCHER=none.",
      launch.launcher, launch.copies > 0 ? std::to_string(launch.copies) : "several",
      launch.remedy);
}

}  // namespace tegula
