#pragma once

#include <tegula/tensor.hpp>

#include "base/words.hpp"

namespace tegula {

/// Whether `x` is what `load` gave for one file that holds its elements plainly, row by row.
bool can_pick_rows(const Tensor& x);

/// The parts of such a value at `rows` of its first axis, in tiles of at most `tile_rows`. Each
/// tile is read straight from the file by the rank that it belongs at, so unlike `take` this costs
/// nothing for the rows that it leaves.
Tensor pick_rows(const Tensor& x, Words rows, Index tile_rows);

}  // namespace tegula
