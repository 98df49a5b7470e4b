#pragma once

#include <chrono>
#include <string>

#include "sim/machine_model.hpp"
#include "transport/transport.hpp"

// Each of these measures some figures of a machine, and leaves the others as they are.

namespace tegula::launcher {

/// Collective: all ranks run each sample at once, and so compete for memory as they do in a job.
void measure_kernels(MachineModel& machine, World& world);
/// Writes sample files into `folder`, and removes them.
void measure_file_kernels(MachineModel& machine, const std::string& folder);

/// Both ends call these. The figures are right at the end that is rank 0.
void measure_shared_memory(MachineModel& machine, Transport& transport, Rank own, Rank peer);
void measure_network(MachineModel& machine, Transport& transport, Rank own, Rank peer);

/// Collective. The least of the ranks' speeds, since a job waits for its slowest rank.
double slowest(World& world, double speed);

double seconds_of(const auto& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace tegula::launcher
