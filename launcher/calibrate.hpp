#pragma once

#include <string>

#include <tegula/options.hpp>

namespace tegula::launcher {

/// Measures this machine and the links between the ranks, and writes a machine file for `tegula
/// plan`. Every rank calls it, while no session runs. It throws on rank 0 alone.
void calibrate(const Options& options, const std::string& file);

}  // namespace tegula::launcher
