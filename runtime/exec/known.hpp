#pragma once

#include <cstddef>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula::exec {

/// The elements of `x`, even while a job is being specialised. What depends on constants and shapes
/// alone is then computed at once, by the ordinary kernels. If `x` depends on the elements of a
/// feed, these become part of the specialisation's key. Anywhere else it is simply read.
std::vector<std::byte> known_bytes(const Tensor& x);

/// Whether `known_bytes` would add nothing to a key, wait for none of the program's own work and
/// cut no gradient. False if that is not plain to see.
bool is_constant(const Tensor& x);

}  // namespace tegula::exec
