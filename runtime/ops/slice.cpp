#include "ops/slice.hpp"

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

Tensor strided_slice(Tensor x, const Shape& shape, const Shape& starts, const Shape& steps) {
  const Call call("strided_slice", x, starts, steps);
  std::vector<Stride> strides(shape.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    strides[axis] = {starts[axis], steps[axis]};
  Grid grid = derived_grid(shape, x.tile_shape(), grid_of(x).elements_of(0));
  return call.returns(strided_copy(std::move(x), std::move(grid), strides));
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
  Shape starts(shape.size(), 0);
  Shape steps(shape.size(), 1);
  for (std::size_t axis = 0; axis < slices.size(); ++axis) {
    const Selection selection = select(slices[axis], shape[axis]);
    starts[axis] = selection.stride.start;
    steps[axis] = selection.stride.step;
    shape[axis] = selection.count;
  }
  const bool in_order =
      std::all_of(steps.begin(), steps.end(), [](Index step) { return step == 1; });
  if (in_order && shape == x.shape()) return call.returns(std::move(x));
  return call.returns(strided_slice(std::move(x), shape, starts, steps));
}

Tensor slice_along(Tensor x, Index axis, const Slice& range) {
  std::vector<Slice> slices(resolve_axis("slice", axis, x.shape().size()) + 1);
  slices.back() = range;
  return slice(std::move(x), slices);
}

}  // namespace tegula
