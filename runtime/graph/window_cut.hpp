#pragma once

#include <span>

#include "graph/node.hpp"

// When pending nodes go on by themselves, and which. Both depend on the program alone.

namespace tegula {

/// The weight of pending nodes at which some go on as a window.
constexpr Index window_weight = 512;

/// The weight of runs of compiled functions at which they go on together.
constexpr Index staged_weight = window_weight / 4;

/// 1 for a small node, and more for one that stands for much work or holds host memory.
Index weight_of(const Node& node);
Index weight_of(std::span<const NodePtr> nodes);

/// A rough count of a node's operations, in which a byte that is moved counts as several.
double work_of(const Node& node);

/// How many of the oldest nodes go on. The newest stay, and the cut falls where the fewest bytes
/// cross it, because a value that crosses has to exist whole. `most` is at least half.
std::size_t choose_cut(std::span<const NodePtr> pending, std::size_t most = SIZE_MAX);

}  // namespace tegula
