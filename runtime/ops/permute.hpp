#pragma once

#include "graph/op.hpp"

namespace tegula {

/// The op of `permute_dims`, which a reader may fold into its own work. Its attributes are one
/// packed `WordSpan` of axes, and its grid is its input's, permuted.
const Op& permute_op();

}  // namespace tegula
