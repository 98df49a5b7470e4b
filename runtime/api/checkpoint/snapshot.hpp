#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "graph/dynamic.hpp"

namespace tegula::checkpoint {

/// All that a program needs to go on from one point.
struct Snapshot {
  std::map<std::string, Dynamic> values{};
  /// Where the program is, in its own terms. It may hold tensors.
  Dynamic place{};
  /// The line of a job that comes next, for messages; 0 if there is none.
  Index line = 0;
  std::uint64_t seeds_drawn = 0;
};

/// Visits the tensors of the values, by name, and then those of the place. `name` is that of the
/// value that holds the tensor. A handle may have been moved from.
void for_each_tensor(Snapshot& snapshot,
                     const std::function<void(const std::string& name, Tensor&)>& visit);

/// Whether it was computed from a tracked value. No checkpoint holds how.
bool has_past(const Tensor& tensor);

/// The memory that a snapshot's tensors take when they all exist. Recipes take none.
struct Footprint {
  Index bytes = 0;
  /// The part of it that has not been handed on, and so might never have to exist whole.
  Index pending_bytes = 0;
  /// False if a tensor `has_past`.
  bool can_be_saved = true;
};

Footprint footprint_of(Snapshot& snapshot);

}  // namespace tegula::checkpoint
