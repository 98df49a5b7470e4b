#pragma once

#include <string_view>
#include <vector>

#include <tegula/indexing.hpp>
#include <tegula/tensor.hpp>

// Small steps along one axis. A negative axis counts from the end.

namespace tegula::import {

/// The vector `values`, shaped to run along `axis` of a tensor that has `ndim` axes.
Tensor along_axis(Tensor values, Index axis, Index ndim);

/// `first`, `first + 1`, … short of `end`.
std::vector<Index> axes_between(Index first, Index end);

/// A matrix whose columns are the axes from `axis` on, which may be none. `op` is named in errors.
Tensor flatten_at(std::string_view op, const Tensor& x, Index axis);

/// In the type of `x`. An exclusive sum leaves out the element at its own place.
Tensor running_sum(const Tensor& x, Index axis, bool is_exclusive, bool is_reversed);

}  // namespace tegula::import
