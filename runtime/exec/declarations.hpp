#pragma once

#include <optional>
#include <vector>

#include "exec/definition.hpp"

namespace tegula::exec {

/// What a job says of itself, so that it need not be tried at lengths that may not suit it.
struct Declarations {
  /// Just its feeds, variables and loads.
  job::Program inputs;
  std::vector<Port> targets;
};

/// Nothing unless the checked job updates nothing, gives every target a `shape=` and a `dtype=`,
/// and has its feeds, variables, loads and targets as statements outside any block, with their
/// arguments written out.
std::optional<Declarations> declarations_of(const job::Program& program);

}  // namespace tegula::exec
