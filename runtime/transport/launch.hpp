#pragma once

#include <optional>
#include <string_view>

namespace tegula {

/// How this process was started, as far as its environment tells.
struct Launched {
  /// As a sentence would name it: "srun".
  std::string_view launcher;
  int rank = 0;
  /// Zero if the launcher does not say.
  int copies = 0;
  /// It offers PMIx, through which Open MPI's ranks find one another.
  bool has_pmix = false;
  /// What to do if the copies cannot.
  std::string_view remedy;
};

/// None for a process that runs alone, as one does that merely stands in a batch job's script, or
/// that has `TEGULA_LAUNCHER=none` in its environment.
std::optional<Launched> find_launch();

/// The rank that mpirun, srun or their kin gave this process; none if no launcher started it.
std::optional<int> launcher_rank();

/// Explains that each of the launcher's copies would do the whole job by itself.
[[noreturn]] void refuse_lone_copies(const Launched& launch);

}  // namespace tegula
