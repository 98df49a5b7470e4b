#include "import/compositions/axes.hpp"

#include <algorithm>
#include <numeric>

#include <tegula/cumulative.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "ops/slice.hpp"

namespace tegula::import {

Tensor along_axis(Tensor values, Index axis, Index ndim) {
  Shape shape(ndim, 1);
  shape[resolve_axis("broadcast", axis, shape.size())] = values.size();
  return reshape(std::move(values), shape);
}

std::vector<Index> axes_between(Index first, Index end) {
  std::vector<Index> axes(std::max<Index>(0, end - first));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Tensor flatten_at(std::string_view op, const Tensor& x, Index axis) {
  const Shape& shape = x.shape();
  if (axis != x.ndim()) axis = static_cast<Index>(resolve_axis(op, axis, shape.size()));
  const auto middle = shape.begin() + axis;
  return reshape(
      x, {element_count(Shape(shape.begin(), middle)), element_count(Shape(middle, shape.end()))});
}

Tensor running_sum(const Tensor& x, Index axis, bool is_exclusive, bool is_reversed) {
  const auto turned = [&](const Tensor& v) { return is_reversed ? flip(v, {axis}) : v; };
  Tensor sums = cumulative_sum(turned(x), {axis, x.dtype(), is_exclusive});
  return turned(slice_along(std::move(sums), axis, {0, x.shape(axis)}));
}

}  // namespace tegula::import
