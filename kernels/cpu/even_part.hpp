#pragma once

#include "base/axes.hpp"

namespace tegula {

/// The length that cuts `all` into the fewest even parts of up to `most`. Both are positive.
constexpr Index even_part(Index all, Index most) { return ceil_div(all, ceil_div(all, most)); }

}  // namespace tegula
