#pragma once

#include <tegula/tensor.hpp>

// For those who choose to manage memory and placement. None of it changes a value.
// To choose cuts, see `retile`; to replace Tegula's decisions, see <tegula/policies.hpp>.

namespace tegula {

/// The same value, computed once and stored for as long as a handle to it lives. Without this, a
/// value that is cheap to make again, such as a generated or loaded one, is only cached.
[[nodiscard]] Tensor keep(Tensor x);

/// Lets go of the value now, as the end of the handle's scope would.
inline void release(Tensor& x) { x = Tensor(); }

/// The same value, kept with all its tiles on one rank.
[[nodiscard]] Tensor pin(Tensor x, int rank);

/// A grid of ranks in row-major order, over which tiles are dealt block-cyclically.
struct Distribution {
  int rows{1};
  int columns{1};
  int first_rank{0};
};

/// The same value, kept with tile (i, j) on rank
/// `first_rank + (i % rows) * columns + j % columns`. Axes before the last all count towards `i`;
/// a vector has only `i`.
[[nodiscard]] Tensor distribute(Tensor x, Distribution distribution);

}  // namespace tegula
