#pragma once

#include <functional>
#include <vector>

#include "exec/recording.hpp"

namespace tegula::exec {

/// A C++ function, recorded at enough lengths to show how it depends on its free dimensions.
struct Survey {
  /// All have the same patterns. The first has the tensors that all of them agree on, the findings
  /// that hold for all, and the constants' values in `outside`.
  std::vector<Recording> recordings{};
  /// For each free dimension, the first of those that could only vary together with it.
  std::vector<std::size_t> leaders{};
  std::vector<Variable> variables{};
};

Survey survey(const std::function<void()>& function, const CompileOptions& options);

}  // namespace tegula::exec
