#include "import/compositions/indexing.hpp"

#include <tegula/attention.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/sorting.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/build.hpp"
#include "import/compositions/axes.hpp"
#include "ops/slice.hpp"
#include "ops/take.hpp"

namespace tegula::import {
namespace {

Index axis_of(std::string_view op, Index axis, const Tensor& x) {
  return static_cast<Index>(resolve_axis(op, axis, x.shape().size()));
}

/// `x` as a list of the parts that coordinates name, and which of them each names.
struct Parts {
  Tensor list;
  Tensor positions;
};

Parts parts_of(Tensor x, const Tensor& coordinates, Index batch_axes) {
  const Shape shape = x.shape();
  const Index depth = coordinates.ndim() == 0 ? 0 : coordinates.shape(-1);
  if (batch_axes < 0 || batch_axes >= coordinates.ndim() || depth > x.ndim() - batch_axes ||
      !std::equal(shape.begin(), shape.begin() + batch_axes, coordinates.shape().begin())) {
    refuse("indices of shape {} with {} batch axes do not fit shape {}",
           to_string(coordinates.shape()), batch_axes, to_string(shape));
  }
  Shape samples(shape.begin(), shape.begin() + batch_axes);
  Index count = element_count(samples);
  samples.resize(coordinates.shape().size() - 1, 1);
  Tensor positions = broadcast_to(reshape(arange(count), samples),
                                  {coordinates.shape().begin(), coordinates.shape().end() - 1});
  for (Index i = 0; i < depth; ++i) {
    const Index length = shape[batch_axes + i];
    // Taking from a range checks each index, and counts the negative ones from the end.
    positions =
        std::move(positions) * length + take(arange(length), take_known(coordinates, {i}, {}, -1));
    count *= length;
  }
  Shape list(shape.begin() + batch_axes + depth, shape.end());
  list.insert(list.begin(), count);
  return {reshape(std::move(x), list), std::move(positions)};
}

Tensor combined(Combine combine, Tensor old, Tensor update) {
  if (combine == Combine::replace) return update;
  const auto function = combine == Combine::add        ? add
                        : combine == Combine::multiply ? multiply
                        : combine == Combine::max      ? maximum
                                                       : minimum;
  return function(std::move(old), std::move(update));
}

/// `indices` are a vector, or have the shape of `updates`, which is that of `x` but for `axis`.
Tensor scatter_along(const Tensor& x, Tensor indices, Tensor updates, Index axis, Combine combine) {
  if (updates.size() == 0) return x;
  const auto place = static_cast<std::size_t>(axis);
  updates = astype(std::move(updates), x.dtype());
  if (combine == Combine::add && is_floating(x.dtype())) {
    return x + scatter_add(std::move(updates), std::move(indices), place, grid_of(x));
  }
  const bool is_shared = indices.ndim() == 1;
  const Index line = is_shared ? 0 : axis;
  const Index count = indices.shape(line);
  const auto updates_at = [&](Tensor positions) {
    return is_shared ? take(updates, std::move(positions), {axis})
                     : take_along_axis(updates, std::move(positions), {axis});
  };
  const auto mask = [&](Tensor holds) {
    return is_shared ? along_axis(std::move(holds), axis, x.ndim()) : std::move(holds);
  };
  // Sorting brings the updates of one element together, so that the last can stand for all.
  indices = from_start(std::move(indices), x.shape(axis));
  Tensor order = argsort(indices, {line});
  indices = take_along_axis(std::move(indices), order, {line});
  const Tensor steps = along_axis(arange(count), line, indices.ndim());
  const auto has_twin = [&](Index gap) {
    const Tensor other = steps - gap;
    return (indices == roll(indices, {gap}, {line})) & (other >= 0) & (other < count);
  };
  if (combine != Combine::replace) {
    updates = updates_at(std::exchange(order, steps));
    for (Index gap = 1; gap < count; gap *= 2) {
      updates = where(mask(has_twin(gap)), combined(combine, roll(updates, {gap}, {axis}), updates),
                      updates);
    }
  }
  const Grid targets = is_shared ? Grid({x.shape(axis)}, {x.tile_shape()[place]}) : grid_of(x);
  const Tensor ordinals = scatter_add(astype(where(has_twin(-1), 0, order + 1), DType::float64),
                                      indices, is_shared ? 0 : place, targets);
  Tensor winners = updates_at(astype(relu(ordinals - 1), DType::int64));
  return where(mask(ordinals > 0), combined(combine, x, std::move(winners)), x);
}

void require_within(const Tensor& x, const Tensor& indices, Index axis) {
  bool fits = indices.ndim() == x.ndim();
  for (Index other = 0; fits && other < x.ndim(); ++other) {
    fits = other == axis || indices.shape(other) <= x.shape(other);
  }
  if (!fits) {
    refuse("indices of shape {} do not fit shape {} along the axes but {}",
           to_string(indices.shape()), to_string(x.shape()), axis);
  }
}

void require_updates(const Tensor& updates, const Shape& shape) {
  if (updates.shape() == shape) return;
  refuse("the updates must have shape {}, not {}", to_string(shape), to_string(updates.shape()));
}

}  // namespace

Tensor from_start(Tensor indices, Index length) {
  if (!is_integer(indices.dtype()) && indices.size() > 0) {
    refuse("indices must be integers, not {}", name_of(indices.dtype()));
  }
  const Tensor wide = astype(std::move(indices), DType::int64);
  return where((wide < 0) & (wide >= -length), wide + length, wide);
}

Tensor take_parts(Tensor x, Tensor indices, Index axis) {
  if (axis_of("take", axis, x) != 0 || x.ndim() != 2 || x.size() == 0) {
    return take(std::move(x), std::move(indices), {axis});
  }
  indices = from_start(std::move(indices), x.shape(0));
  return embedding(std::move(indices), std::move(x));
}

Tensor take_known(Tensor x, const std::vector<Index>& indices, const Shape& shape, Index axis) {
  axis = axis_of("take", axis, x);
  const Index length = x.shape(axis);
  std::vector<Index> places;
  for (const Index index : indices) {
    if (index < -length || index >= length) {
      refuse("index {} is out of range for axis {} of shape {}", index, axis, to_string(x.shape()));
    }
    places.push_back(index < 0 ? index + length : index);
  }
  const Index step = places.size() > 1 ? places[1] - places[0] : 1;
  const auto is_off_step = [step](Index a, Index b) { return b - a != step; };
  if (places.empty() || step <= 0 ||
      std::adjacent_find(places.begin(), places.end(), is_off_step) != places.end()) {
    return take_parts(std::move(x), from_vector(places, shape), axis);
  }
  Shape result = x.shape();
  result.insert(result.erase(result.begin() + axis), shape.begin(), shape.end());
  return reshape(slice_along(std::move(x), axis, {places.front(), places.back() + 1, step}),
                 result);
}

Tensor gather_elements(Tensor x, Tensor indices, Index axis) {
  axis = axis_of("gather", axis, x);
  require_within(x, indices, axis);
  std::vector<Slice> corner(x.shape().size());
  for (Index other = 0; other < x.ndim(); ++other) {
    if (other != axis) corner[other].stop = indices.shape(other);
  }
  return take_along_axis(slice(std::move(x), corner), std::move(indices), {axis});
}

Tensor gather_nd(Tensor x, const Tensor& indices, Index batch_axes) {
  Parts parts = parts_of(std::move(x), indices, batch_axes);
  return take_parts(std::move(parts.list), std::move(parts.positions), 0);
}

Tensor scatter_elements(const Tensor& x, Tensor indices, Tensor updates, Index axis,
                        Combine combine) {
  axis = axis_of("scatter", axis, x);
  require_within(x, indices, axis);
  require_updates(updates, indices.shape());
  for (Index other = 0; other < x.ndim(); ++other) {
    const Index length = indices.shape(other);
    if (other == axis || length == x.shape(other)) continue;
    std::vector<Tensor> parts = split(x, other, {length, x.shape(other) - length});
    parts[0] = scatter_elements(parts[0], std::move(indices), std::move(updates), axis, combine);
    return concat(std::move(parts), {other});
  }
  return scatter_along(x, std::move(indices), std::move(updates), axis, combine);
}

Tensor scatter_nd(const Tensor& x, const Tensor& indices, Tensor updates, Combine combine) {
  const Parts parts = parts_of(x, indices, 0);
  Shape given = parts.positions.shape();
  Shape list = parts.list.shape();
  given.insert(given.end(), list.begin() + 1, list.end());
  require_updates(updates, given);
  list[0] = parts.positions.size();
  return reshape(scatter_along(parts.list, reshape(parts.positions, {list[0]}),
                               reshape(std::move(updates), list), 0, combine),
                 x.shape());
}

Tensor one_hot(Tensor indices, Index depth, Index axis, Operand on, Operand off) {
  if (depth < 0) refuse("one_hot: the depth {} is negative", depth);
  indices = expand_dims(std::move(indices), {axis});
  Tensor classes = along_axis(arange(depth), axis, indices.ndim());
  return where(std::move(indices) == std::move(classes), std::move(on), std::move(off));
}

std::vector<Tensor> split(const Tensor& x, Index axis, const Shape& lengths) {
  std::vector<Tensor> parts;
  Index start = 0;
  for (const Index length : lengths) {
    if (length < 0 || length > x.shape(axis) - start) break;
    parts.push_back(slice_along(x, axis, {start, start + length}));
    start += length;
  }
  if (parts.size() != lengths.size() || start != x.shape(axis)) {
    refuse("split: lengths {} do not make up axis {} of shape {}", to_string(lengths), axis,
           to_string(x.shape()));
  }
  return parts;
}

}  // namespace tegula::import
