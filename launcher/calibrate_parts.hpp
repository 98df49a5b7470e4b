#pragma once

#include <chrono>
#include <string>

#include "sim/machine_model.hpp"
#include "transport/transport.hpp"

// Each of these measures some figures of a machine, and leaves the others as they are.

namespace tegula::launcher {

/// Call it on all ranks at once, so that they compete for memory as they do in a job.
void measure_kernels(MachineModel& machine);
/// Writes sample files into `folder`, and removes them.
void measure_file_kernels(MachineModel& machine, const std::string& folder);

/// Both ends call these. The figures are right at the end that is rank 0.
void measure_shared_memory(MachineModel& machine, Transport& transport, Rank own, Rank peer);
void measure_network(MachineModel& machine, Transport& transport, Rank own, Rank peer);

double seconds_of(const auto& body) {
  const auto start = std::chrono::steady_clock::now();
  body();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace tegula::launcher
