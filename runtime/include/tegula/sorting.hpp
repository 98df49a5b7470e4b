#pragma once

#include <optional>
#include <string>

#include <tegula/tensor.hpp>

namespace tegula {

struct SortOptions {
  Index axis{-1};
  bool descending{false};
};

/// The elements in order along an axis. NaN comes last in either direction, and -0.0 is below 0.0.
Tensor sort(Tensor x, SortOptions options = {});

/// The int64 positions that would sort `x`. Equal elements keep their order in either direction.
Tensor argsort(Tensor x, SortOptions options = {});

struct SearchOptions {
  std::string side{"left"};  ///< "right" goes past equal elements.
  Tensor sorter{};           ///< Positions that sort the vector, if it is not sorted.
};

/// For each of `values`, the int64 position at which it would enter the ascending vector `sorted`.
Tensor searchsorted(Tensor sorted, Tensor values, SearchOptions options = {});

}  // namespace tegula
