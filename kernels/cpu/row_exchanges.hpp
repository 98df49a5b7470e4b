#pragma once

#include <span>

#include "kernels/kernel.hpp"

namespace tegula {

/// Fills a tile of pivots with the exchanges that bring `winners` to the first rows, one after
/// another as partial pivoting does. Their sign is made 0 if `is_singular`.
void write_pivots(TileBytes pivots, std::span<const Index> winners, bool is_singular);

Index sign_of_pivots(TileBytes pivots);

}  // namespace tegula
