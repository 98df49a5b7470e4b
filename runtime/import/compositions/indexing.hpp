#pragma once

#include <cstdint>
#include <vector>

#include <tegula/tensor.hpp>

// A negative axis or index counts from the end. An index out of range is an error of the result.

namespace tegula::import {

/// `indices` as int64, with those from `-length` to -1 counted from the end.
Tensor from_start(Tensor indices, Index length);

/// As `take`. Rows of a matrix keep the cuts of their indices, as an embedding's do.
Tensor take_parts(Tensor x, Tensor indices, Index axis);
/// As `take`, for `indices` of `shape` that are known. Evenly spaced ones make a slice.
Tensor take_known(Tensor x, const std::vector<Index>& indices, const Shape& shape, Index axis);
/// As `take_along_axis`, where `indices` may be shorter than `x` along the other axes.
Tensor gather_elements(Tensor x, Tensor indices, Index axis);
/// The last axis of `indices` holds coordinates along the axes of `x` that follow the first
/// `batch_axes`, which the two share.
Tensor gather_nd(Tensor x, const Tensor& indices, Index batch_axes = 0);

/// How an update meets the element that is there. Of several that replace, the last one stays.
enum class Combine : std::uint8_t { replace, add, multiply, max, min };

/// `x`, with `updates` at the places that `gather_elements` would read.
Tensor scatter_elements(const Tensor& x, Tensor indices, Tensor updates, Index axis,
                        Combine combine);
/// `x`, with `updates` at the places that `gather_nd` would read.
Tensor scatter_nd(const Tensor& x, const Tensor& indices, Tensor updates, Combine combine);

/// `on` at each index along a new `axis` of length `depth`, and `off` elsewhere. An index outside
/// 0 … depth - 1 gives only `off`.
Tensor one_hot(Tensor indices, Index depth, Index axis, Operand on, Operand off);

/// Consecutive parts of these lengths, which add up to the axis's.
std::vector<Tensor> split(const Tensor& x, Index axis, const Shape& lengths);

}  // namespace tegula::import
