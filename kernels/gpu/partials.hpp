#pragma once

#include <string>

#include "kernels/gpu/launch.hpp"
#include "kernels/reduce.hpp"

// Partial results in the dialect.

namespace tegula::gpu {

/// The most bytes of a `Partial`.
constexpr Index partial_bytes = 32;

/// Defines the element `T`, the struct `Partial` with the fields `plane0`, `plane1`, …, and
/// `Partial single(T, i64 position)`, `Partial neutral(i64 bits)` and `merged(Partial, Partial)`.
void define_partials(Launch& launch, Reducer reducer, DType dtype);

/// The argument of `neutral`.
Word neutral_bits(Reducer reducer, DType dtype);

/// Statements that write the `Partial` called `total` to element `index` of `planes`.
std::string store_planes(Launch& launch, Reducer reducer, std::span<const TileBytes> planes,
                         std::string_view index);

}  // namespace tegula::gpu
