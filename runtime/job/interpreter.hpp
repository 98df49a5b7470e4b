#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <tegula/checkpoint.hpp>

#include "graph/dynamic.hpp"
#include "job/params.hpp"

namespace tegula::job {

struct RunOptions {
  Params params{};
  /// A variable whose last value is wanted.
  std::string result{};
  /// Where checkpoints go, if the job is to have any.
  std::optional<std::string> checkpoint_folder{};
  CheckpointOptions checkpoints{};
};

/// Parses and checks a job, runs it in the current session, and waits for its work. An error says
/// where in the job it arose. Returns the value of `options.result`, or None.
Dynamic run(std::string_view text, std::string_view file_name, const RunOptions& options = {});

}  // namespace tegula::job
