#pragma once

#include <string>
#include <vector>

#include "job/params.hpp"

// What the commands that take a job share.

namespace tegula::launcher {

/// The text of a job's file; "-" is standard input.
std::string read_job(const std::string& path);

/// The values of `--set NAME=VALUE`.
job::Params parse_settings(const std::vector<std::string>& settings);

}  // namespace tegula::launcher
