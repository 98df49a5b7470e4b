#pragma once

#include <string>

#include <tegula/options.hpp>

namespace tegula::launcher {

/// Measures this machine and the links between the ranks, and writes a machine file for `tegula
/// plan`. Every rank calls it, while no session runs. Returns the exit status, or throws on rank 0.
int calibrate(const Options& options, const std::string& file);

}  // namespace tegula::launcher
