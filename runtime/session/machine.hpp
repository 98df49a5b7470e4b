#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <tegula/shape.hpp>

// What this process may use of the machine.

namespace tegula {

std::string host_name();

/// The physical cores to which it is bound, each by the number of its first hardware thread.
std::vector<Index> usable_cores();

/// The least of the machine's memory and the limits of this process's cgroups and Slurm job.
/// `root` is where `proc` and `sys` are.
Index usable_memory(const std::filesystem::path& root = "/");

}  // namespace tegula
