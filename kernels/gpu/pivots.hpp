#pragma once

#include "kernels/gpu/matrices.hpp"

// What follows from a matrix that has been factored.

namespace tegula::gpu {

/// Status word 0. It is followed by the pivot's number and its value as a double.
enum class BadPivot : std::uint8_t { zero = 1, not_positive_float, not_positive_double };

/// Fails the task at the first zero on the diagonal, whose first element is pivot `first_pivot`.
void require_nonzero_pivots(const DeviceCall& call, const View& factors, Index first_pivot);
/// The `explain` of a kernel that fails with a `BadPivot`.
void explain_pivot(WordSpan arguments, WordSpan status);

/// Writes the outputs of `MultiplyPivots`. `before` is the product so far, or null.
void multiply_pivots(const DeviceCall& call, const View& factors, std::byte* sign,
                     std::byte* before);
/// L with its ones, or U.
void split_factors(Device& device, const View& both, bool upper, TileBytes output);

}  // namespace tegula::gpu
