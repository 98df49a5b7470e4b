#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tegula/shape.hpp>

namespace tegula::launcher {

/// All that a batch script says.
struct BatchJob {
  /// Each is one word for sbatch: "--nodes=2".
  std::vector<std::string> flags{};
  /// Shell code, unlike all the rest.
  std::vector<std::string> setup{};
  std::vector<std::pair<std::string, std::string>> environment{};
  bool uses_srun = false;
  std::vector<std::string> command{};
  /// Before which word of the command a restart puts `--resume`.
  std::optional<std::size_t> resume_position{};
  /// How often the job may requeue itself on status 75.
  Index most_requeues = 0;
};

std::string batch_script(const BatchJob& job);

/// The flags that no #SBATCH line can hold, which go on sbatch's command line.
std::vector<std::string> command_line_flags(const BatchJob& job);

}  // namespace tegula::launcher
