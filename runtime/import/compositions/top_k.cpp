#include "import/compositions/top_k.hpp"

#include <cmath>
#include <limits>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/gradients.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>
#include <tegula/sorting.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "ops/slice.hpp"

namespace tegula::import {
namespace {

Tensor sorted_places(Tensor x, Index k, bool largest) {
  return slice_along(argsort(std::move(x), {-1, largest}), -1, {0, k});
}

/// The top `k` lie in the `k` blocks with the best elements, or in the rest that fills no block.
/// Gives the places of all these along the last axis, in order.
Tensor candidates(const Tensor& x, Index k, Index block, bool largest) {
  const Index length = x.shape(-1);
  const Index covered = length / block * block;
  const auto lines_of = [&x](std::initializer_list<Index> lengths) {
    Shape shape(x.shape().begin(), x.shape().end() - 1);
    shape.insert(shape.end(), lengths);
    return shape;
  };
  Tensor blocks = reshape(slice_along(x, -1, {0, covered}), lines_of({length / block, block}));
  if (is_floating(x.dtype())) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    blocks = where(isnan(blocks), largest ? -infinity : infinity, blocks);
  }
  Tensor best = (largest ? max : min)(std::move(blocks), {.axis = -1});
  Tensor starts = expand_dims(sort(sorted_places(std::move(best), k, largest)) * block, {-1});
  return concat({reshape(std::move(starts) + arange(block), lines_of({k * block})),
                 broadcast_to(arange(covered, length), lines_of({length - covered}))},
                {-1});
}

Tensor top_places(const Tensor& x, Index k, bool largest) {
  // This makes the two sorts equally long.
  const auto block = static_cast<Index>(std::sqrt(x.shape(-1) / std::max<Index>(1, k)));
  constexpr Index shortest_block = 8;
  if (block < shortest_block) return sorted_places(x, k, largest);
  const Tensor places = candidates(x, k, block, largest);
  return take_along_axis(places, sorted_places(take_along_axis(x, places), k, largest));
}

}  // namespace

TopK top_k(Tensor x, Index k, Index axis, bool largest) {
  if (k < 0 || k > x.shape(axis)) {
    refuse("there are no top {} along axis {} of shape {}", k, axis, to_string(x.shape()));
  }
  Tensor indices =
      moveaxis(top_places(moveaxis(stop_gradient(x), {axis}, {-1}), k, largest), {-1}, {axis});
  Tensor values = take_along_axis(std::move(x), indices, {axis});
  return {std::move(values), std::move(indices)};
}

}  // namespace tegula::import
