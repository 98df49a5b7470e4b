#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/sizes.hpp"

namespace tegula {

/// Speeds by name. What is not listed goes at the speed named "default", which is always there.
using Rates = std::map<std::string, double, std::less<>>;

/// What a plan knows of the machines, which are all alike. docs/planner.md explains each figure.
/// As it is made, it equals configs/machines/cluster.toml.
struct MachineModel {
  Index cores = 32;
  Index memory = 256 * gibibyte;

  struct Runtime {
    double node_seconds = 2e-6;
    double task_seconds = 0.3e-6;
    double manager_task_seconds = 2e-6;
    double message_seconds = 2e-6;
  } runtime;

  struct SharedMemory {
    double latency_seconds = 1e-6;
    double bytes_per_second = 5e9;
    double fresh_bytes_per_second = 5e9;
  } shared_memory;

  struct Network {
    double latency_seconds = 2e-6;
    double bytes_per_second = 12.5e9;
    double copy_bytes_per_second = 10e9;
  } network;

  struct Disk {
    Index space = 1024 * gibibyte;
    double read_bytes_per_second = 2e9;
    double write_bytes_per_second = 1e9;
    double commit_seconds = 5e-3;
  } disk;

  Rates flops_per_second{{"default", 20e9},          {"gemm", 40e9},
                         {"subtract_product", 40e9}, {"scatter_and_subtract", 38e9},
                         {"block_steps", 35e9},      {"solve_triangle", 30e9},
                         {"gemm_float32", 80e9},     {"gemm_symmetric", 35e9},
                         {"gemm_int64", 2e9}};
  Rates bytes_per_second{{"default", 10e9},    {"draw_uniform", 2e9},  {"draw_normal", 1e9},
                         {"read_box", 2e9},    {"write_box", 1e9},     {"read_gzip", 0.4e9},
                         {"read_text", 0.4e9}, {"append_text", 0.1e9}, {"merge_runs", 2e9}};
  Rates elements_per_second{{"default", 8e9}};
};

/// Refuses a bad file by its line. What the file leaves out keeps the value above.
MachineModel read_machine_file(const std::string& path);

/// The text of a machine file.
std::string machine_file_text(MachineModel machine);

}  // namespace tegula
