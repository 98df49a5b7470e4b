#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include <tegula/shape.hpp>

// What this process may use of the machine.

namespace tegula {

std::string host_name();

/// The physical cores to which it is bound, each by the number of its first hardware thread.
/// They come in hwloc's order, in which neighbours share caches.
std::vector<Index> usable_cores();

/// How many physical cores its cgroup's cpuset has, whatever it is bound to.
Index machine_cores();

/// How many cores' worth of time its cgroups' quotas and its Slurm job grant all ranks on this
/// machine together; 0 if nothing limits that.
Index core_allowance(const std::filesystem::path& root = "/");

/// Narrows the calling thread's binding to some of `usable_cores`, for as long as the result lives.
/// Threads that it starts meanwhile inherit that. Where the system refuses, nothing changes.
std::shared_ptr<void> bind_to_cores(const std::vector<Index>& cores);

/// The least of the machine's memory and the limits of this process's cgroups and Slurm job.
/// `root` is where `proc` and `sys` are.
Index usable_memory(const std::filesystem::path& root = "/");

}  // namespace tegula
