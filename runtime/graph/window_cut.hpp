#pragma once

#include <vector>

#include "graph/node.hpp"

// When pending nodes go on by themselves, and which. Both depend on the program alone.

namespace tegula {

/// The weight of pending nodes at which some go on as a window.
constexpr Index window_weight = 512;

/// The weight of runs of compiled functions at which they go on together.
constexpr Index staged_weight = window_weight / 4;

/// 1 for a small node, and more for one that stands for much work or holds host memory.
Index weight_of(const Node& node);

/// How many of the oldest nodes go on. The newest stay, and the cut falls where the fewest bytes
/// cross it, because a value that crosses has to exist whole.
std::size_t choose_cut(const std::vector<NodePtr>& pending);

}  // namespace tegula
