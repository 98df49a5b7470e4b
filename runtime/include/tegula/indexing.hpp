#pragma once

#include <optional>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula {

/// Python's `start:stop:step`. A negative bound counts from the end, and one past it is clipped.
struct Slice {
  std::optional<Index> start{};
  std::optional<Index> stop{};
  std::optional<Index> step{};
};

/// One slice for each of the first axes; the rest stay whole. Reads only the tiles it needs.
Tensor slice(Tensor x, const std::vector<Slice>& slices);

struct TakeOptions {
  std::optional<Index> axis{};  ///< By default `x` is flattened first.
};

/// The parts of `x` at `indices` along an axis, which the axes of `indices` replace. A negative
/// index counts from the end. One that is out of range is an error when the result is computed.
Tensor take(Tensor x, Tensor indices, TakeOptions options = {});

struct TakeAlongAxisOptions {
  Index axis{-1};
};

/// As `take`, with indices of its own for each line along the axis. The other axes broadcast.
Tensor take_along_axis(Tensor x, Tensor indices, TakeAlongAxisOptions options = {});

}  // namespace tegula
