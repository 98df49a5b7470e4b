#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tegula/options.hpp>

#include "job/params.hpp"

// What the commands that take a job share.

namespace tegula::launcher {

/// The text of a job's file; "-" is standard input.
std::string read_job(const std::string& path);

/// The values of `--set NAME=VALUE`.
job::Params parse_settings(const std::vector<std::string>& settings);

/// `run`, for a program that saves a checkpoint when it is asked to stop.
int run_stoppable(const std::function<void()>& program, const Options& options);

}  // namespace tegula::launcher
