#include <tegula/creation.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/inference.hpp"
#include "ops/layout.hpp"
#include "ops/slice.hpp"
#include "ops/strided.hpp"

namespace tegula {
namespace {

/// `shape` with axes of length 1 in front, up to `ndim` axes.
Shape padded(Shape shape, std::size_t ndim) {
  shape.insert(shape.begin(), ndim - std::min(ndim, shape.size()), 1);
  return shape;
}

void require_some(std::string_view op, const std::vector<Tensor>& arrays) {
  if (arrays.empty()) refuse("{}: there are no tensors to join", op);
  for (const Tensor& array : arrays) require_elements(op, array);
}

Shape joined_shape(const std::vector<Tensor>& arrays, std::size_t axis) {
  Shape shape = arrays.front().shape();
  shape[axis] = 0;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    Shape other = arrays[i].shape();
    const Index length = axis < other.size() ? std::exchange(other[axis], shape[axis]) : 0;
    if (other != shape) {
      refuse("concat: shapes {} and {}, of tensors 0 and {}, may differ along axis {} only",
             to_string(arrays.front().shape()), to_string(arrays[i].shape()), i, axis);
    }
    shape[axis] += length;
    element_count(shape);  // Refuses a length before it can overflow.
  }
  return shape;
}

Tensor roll_along(Tensor x, std::size_t axis, Index shift) {
  const Index length = x.shape()[axis];
  if (x.size() == 0 || shift % length == 0) return x;
  const Index split = (length - shift % length) % length;
  Grid grid = grid_of(x);
  std::vector<Tensor> parts;
  parts.push_back(slice_along(x, static_cast<Index>(axis), {.start = split}));
  parts.push_back(slice_along(std::move(x), static_cast<Index>(axis), {.stop = split}));
  return join(std::move(parts), std::move(grid), axis);
}

/// Lengthens `axis` `count` times, through a new axis of copies just before or after it.
Tensor multiply_axis(std::string_view op, Tensor x, std::size_t axis, Index count, bool each) {
  if (count < 0) refuse("{}: the count {} is negative", op, count);
  if (count == 1) return x;
  const auto copies = static_cast<Index>(each ? axis + 1 : axis);
  Shape shape = x.shape();
  Shape stretched = shape;
  stretched.insert(stretched.begin() + copies, count);
  element_count(stretched);  // Refuses a length before it can overflow.
  shape[axis] *= count;
  return reshape(broadcast_to(expand_dims(std::move(x), {copies}), stretched), shape);
}

}  // namespace

Tensor retile(Tensor x, const Shape& tile) {
  const Call call("retile", x, tile);
  bool fits = std::ssize(tile) == x.ndim();
  for (std::size_t axis = 0; fits && axis < tile.size(); ++axis) {
    fits = tile[axis] >= std::min<Index>(1, x.shape()[axis]);
  }
  if (!fits) {
    refuse("retile: tile {} needs a positive length for each axis of shape {}", to_string(tile),
           to_string(x.shape()));
  }
  Grid grid(x.shape(), tile);
  if (grid == grid_of(x)) return call.returns(std::move(x));
  if (const Step& step = step_of(x); step.op->kind == OpKind::generator) {
    return call.returns(make_node({step.op, step.dtype, std::move(grid), step.attributes}));
  }
  return call.returns(
      strided_copy(std::move(x), std::move(grid), std::vector<Stride>(tile.size())));
}

Tensor broadcast_to(Tensor x, const Shape& shape) {
  const Call call("broadcast_to", x, shape);
  require_elements("broadcast_to", x);
  if (broadcast_shapes("broadcast_to", x.shape(), shape) != shape) {
    refuse("broadcast_to: shape {} does not stretch to {}", to_string(x.shape()), to_string(shape));
  }
  const Shape from = padded(x.shape(), shape.size());
  x = reshape(std::move(x), from);
  if (from == shape) return call.returns(std::move(x));
  Shape tile = default_grid(shape).tile();
  std::vector<Stride> strides(shape.size(), {.step = 0});
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (from[axis] != shape[axis]) continue;
    tile[axis] = x.tile_shape()[axis];
    strides[axis].step = 1;
  }
  return call.returns(strided_copy(std::move(x), derived_grid(shape, tile), strides));
}

// It is recorded as the calls that it makes, so that no recorded call has a `*rest` parameter.
std::vector<Tensor> broadcast_arrays(std::vector<Tensor> arrays) {
  Shape shape;
  for (const Tensor& array : arrays) {
    shape = broadcast_shapes("broadcast_arrays", shape, array.shape());
  }
  for (Tensor& array : arrays) array = broadcast_to(std::move(array), shape);
  return arrays;
}

Tensor concat(std::vector<Tensor> arrays, ConcatOptions options) {
  const Call call("concat", arrays, options.axis);
  require_some("concat", arrays);
  DType dtype = DType::boolean;
  for (Tensor& array : arrays) {
    dtype = promote(dtype, array.dtype());
    if (!options.axis) array = reshape(std::move(array), {-1});
  }
  const std::size_t axis =
      resolve_axis("concat", options.axis.value_or(0), arrays.front().shape().size());
  const Shape shape = joined_shape(arrays, axis);
  std::erase_if(arrays, [](const Tensor& array) { return array.size() == 0; });
  if (arrays.empty()) return call.returns(zeros(shape, {dtype}));
  for (Tensor& array : arrays) array = asarray(std::move(array), {dtype});
  if (arrays.size() == 1) return call.returns(std::move(arrays.front()));
  const auto largest = std::max_element(arrays.begin(), arrays.end(),
                                        [](auto& a, auto& b) { return a.size() < b.size(); });
  Shape tile = largest->tile_shape();
  if (Inference::is_on() && axis > 0) tile[axis] = shape[axis];  // A shard stays one tile.
  Grid grid = derived_grid(shape, tile);
  return call.returns(join(std::move(arrays), std::move(grid), axis));
}

Tensor stack(std::vector<Tensor> arrays, AxisOptions options) {
  const Call call("stack", arrays, options.axis);
  require_some("stack", arrays);
  const Shape shape = arrays.front().shape();
  resolve_axis("stack", options.axis, shape.size() + 1);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i].shape() != shape) {
      refuse("stack: shapes {} and {}, of tensors 0 and {}, differ", to_string(shape),
             to_string(arrays[i].shape()), i);
    }
    arrays[i] = expand_dims(std::move(arrays[i]), options);
  }
  return call.returns(concat(std::move(arrays), {options.axis}));
}

std::vector<Tensor> unstack(Tensor x, AxisOptions options) {
  const Call call("unstack", x, options.axis);
  require_elements("unstack", x);
  const std::size_t axis = resolve_axis("unstack", options.axis, x.shape().size());
  const AxesOptions dropped{options.axis};
  std::vector<Tensor> parts;
  for (Index i = 0; i < x.shape()[axis]; ++i) {
    parts.push_back(squeeze(slice_along(x, options.axis, {i, i + 1}), dropped));
  }
  x = {};
  return call.returns(std::move(parts));
}

Tensor flip(Tensor x, const AxesOptions& options) {
  const auto& listed = options.axis.listed();
  const Call call("flip", x, listed);
  require_elements("flip", x);
  std::vector<Slice> slices(x.shape().size(), {.step = listed ? 1 : -1});
  if (listed) {
    for (const std::size_t axis : distinct_axes("flip", *listed, slices.size())) {
      slices[axis].step = -1;
    }
  }
  return call.returns(slice(std::move(x), slices));
}

Tensor roll(Tensor x, const std::vector<Index>& shift, const AxesOptions& options) {
  const auto& listed = options.axis.listed();
  const Call call("roll", x, shift, listed);
  require_elements("roll", x);
  const std::vector<Index> axes = listed.value_or(std::vector<Index>{0});
  if (shift.size() != 1 && shift.size() != axes.size()) {
    refuse("roll: shift {} needs one number, or one for each given axis", to_string(shift));
  }
  const Shape shape = x.shape();
  if (!listed) x = reshape(std::move(x), {-1});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::size_t axis = resolve_axis("roll", axes[i], x.shape().size());
    x = roll_along(std::move(x), axis, shift[shift.size() == 1 ? 0 : i]);
  }
  return call.returns(reshape(std::move(x), shape));
}

Tensor repeat(Tensor x, Index repeats, RepeatOptions options) {
  const Call call("repeat", x, repeats, options.axis);
  require_elements("repeat", x);
  if (!options.axis) x = reshape(std::move(x), {-1});
  const std::size_t axis = resolve_axis("repeat", options.axis.value_or(0), x.shape().size());
  return call.returns(multiply_axis("repeat", std::move(x), axis, repeats, true));
}

Tensor tile(Tensor x, const std::vector<Index>& repetitions) {
  const Call call("tile", x, repetitions);
  require_elements("tile", x);
  const Shape shape = padded(x.shape(), repetitions.size());
  const Shape counts = padded(repetitions, shape.size());
  x = reshape(std::move(x), shape);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    x = multiply_axis("tile", std::move(x), axis, counts[axis], false);
  }
  return call.returns(std::move(x));
}

}  // namespace tegula
