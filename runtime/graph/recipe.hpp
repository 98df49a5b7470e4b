#pragma once

#include "graph/node.hpp"

namespace tegula {

/// Decides, from the program alone, whether a new node is cheap enough to compute again.
Recipe recipe_of(const Node& node);

}  // namespace tegula
