#pragma once

#include <vector>

#include "session/trace/recording.hpp"

namespace tegula::watching {

struct PathStep {
  Rank rank = no_rank;
  const Event* task = nullptr;
};

/// Of the tasks that were kept one by one: the chain, each reading the one before, whose kernels
/// took longest. No number of ranks could have finished sooner. First task first.
std::vector<PathStep> find_critical_path(const Recording& recording);

}  // namespace tegula::watching
