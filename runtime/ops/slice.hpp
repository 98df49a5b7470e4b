#pragma once

#include <tegula/indexing.hpp>

namespace tegula {

/// A slice along one axis. A negative one counts from the end.
Tensor slice_along(Tensor x, Index axis, const Slice& range);

}  // namespace tegula
