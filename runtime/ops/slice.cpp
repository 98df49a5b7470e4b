#include <tegula/indexing.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/layout.hpp"
#include "ops/strided.hpp"

namespace tegula {
namespace {

struct Selection {
  Stride stride;
  Index count;
};

/// What Python's `slice.indices` does.
Selection select(const Slice& slice, Index length) {
  if (slice.step == 0) refuse("slice: the step must not be zero");
  // A longer step selects no fewer elements, and could overflow.
  const Index step = std::clamp(slice.step.value_or(1), -length - 1, length + 1);
  const Index lowest = step > 0 ? 0 : -1;
  const Index highest = lowest + length;
  const auto bound = [&](std::optional<Index> given, Index fallback) {
    return given ? std::clamp(*given < 0 ? *given + length : *given, lowest, highest) : fallback;
  };
  const Index start = bound(slice.start, step > 0 ? lowest : highest);
  const Index stop = bound(slice.stop, step > 0 ? highest : lowest);
  const Index distance = std::max<Index>(0, step > 0 ? stop - start : start - stop);
  const Index count = ceil_div(distance, std::abs(step));
  return {{start, count > 1 ? step : 1}, count};
}

}  // namespace

static Dynamic recorded(const std::vector<Slice>& slices) {
  Sequence key{{}, true};
  for (const Slice& one : slices)
    key.items.emplace_back(SliceLiteral{one.start, one.stop, one.step});
  return key;
}

Tensor slice(Tensor x, const std::vector<Slice>& slices) {
  const Call call("getitem", x, slices);
  require_elements("slice", x, std::ssize(slices));
  Shape shape = x.shape();
  std::vector<Stride> strides(shape.size());
  bool in_order = true;
  for (std::size_t axis = 0; axis < slices.size(); ++axis) {
    const Selection selection = select(slices[axis], shape[axis]);
    strides[axis] = selection.stride;
    shape[axis] = selection.count;
    in_order = in_order && selection.stride.step == 1;
  }
  if (in_order && shape == x.shape()) return call.returns(std::move(x));
  Grid grid = derived_grid(shape, x.tile_shape(), grid_of(x).elements_of(0));
  return call.returns(strided_copy(std::move(x), std::move(grid), strides));
}

}  // namespace tegula
