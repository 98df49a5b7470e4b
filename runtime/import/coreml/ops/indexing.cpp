// Slices, gathers and scatters.

#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/indexing.hpp"
#include "import/coreml/ops/settings.hpp"

namespace tegula::import::coreml {
namespace {

/// `length` elements from `start` on, which may count from the end.
Slice run_from(Index start, Index length) {
  const Index stop = start + element_count({length});
  return {start, start < 0 && stop >= 0 ? std::nullopt : std::optional(stop)};
}

/// What `begin`, `end`, `stride` and their masks select.
Tensor selected(const NodeCall& node, Tensor x) {
  const Shape begin = per_axis(node, "begin", x);
  const Shape end = per_axis(node, "end", x);
  const Shape stride = per_axis(node, "stride", x, 1);
  const Shape from_start = per_axis(node, "begin_mask", x, 0);
  const Shape to_end = per_axis(node, "end_mask", x, 0);
  const Shape is_squeezed = per_axis(node, "squeeze_mask", x, 0);
  std::vector<Slice> slices;
  std::vector<Index> squeezed;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    Slice& along = slices.emplace_back(Slice{begin[i], end[i], stride[i]});
    if (from_start[i] != 0) along.start.reset();
    if (to_end[i] != 0) along.stop.reset();
    if (is_squeezed[i] == 0) continue;
    const Index place = along.start.value_or(0);
    if (place < -x.shape()[i] || place >= x.shape()[i]) {
      refuse("axis {} of shape {} has no position {}", i, to_string(x.shape()), place);
    }
    along = run_from(place, 1);
    squeezed.push_back(static_cast<Index>(i));
  }
  return squeeze(slice(std::move(x), slices), {squeezed});
}

Tensor slice_by_size_op(const NodeCall& node) {
  Tensor x = node.tensor(0);
  const Shape begin = per_axis(node, "begin", x);
  const Shape size = per_axis(node, "size", x);
  std::vector<Slice> slices;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const Index start = std::min(begin[i], x.shape()[i]);
    slices.push_back(size[i] == -1 ? Slice{start} : run_from(start, size[i]));
  }
  return slice(std::move(x), slices);
}

Tensor slice_update_op(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Tensor places = selected(node, reshape(arange(x.size()), x.shape()));
  const Tensor update = broadcast_to(node.tensor("update"), places.shape());
  return reshape(scatter_elements(reshape(x, {x.size()}), reshape(places, {places.size()}),
                                  reshape(update, {places.size()}), 0, Combine::replace),
                 x.shape());
}

Tensor sliding_windows_op(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Index axis = axis_in(node, x, node.integer("axis"));
  const Index size = node.integer("size");
  const Index stride = node.integer("stride", 1);
  if (size < 1 || size > x.shape(axis) || stride < 1) {
    refuse("windows of {} at a stride of {} do not fit the length {}", size, stride, x.shape(axis));
  }
  return take(x, expand_dims(arange(0, x.shape(axis) - size + 1, stride), {1}) + arange(size),
              {axis});
}

Tensor gather_op(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Tensor indices = node.tensor("indices");
  const Index axis = axis_in(node, x, node.integer("axis", 0));
  const Index batch_axes = node.integer("batch_dims", 0);
  if (batch_axes == 0) return take_parts(x, indices, axis);
  const Shape& shape = x.shape();
  if (batch_axes < 0 || batch_axes > std::min(axis, indices.ndim()) ||
      !std::equal(shape.begin(), shape.begin() + batch_axes, indices.shape().begin())) {
    refuse("indices of shape {} with {} batch axes do not fit shape {}", to_string(indices.shape()),
           batch_axes, to_string(shape));
  }
  const Shape own(indices.shape().begin() + batch_axes, indices.shape().end());
  Shape line(shape.size(), 1);
  std::copy_n(shape.begin(), batch_axes, line.begin());
  line[static_cast<std::size_t>(axis)] = element_count(own);
  Shape result = shape;
  result.insert(result.erase(result.begin() + axis), own.begin(), own.end());
  return reshape(take_along_axis(x, reshape(indices, line), {axis}), result);
}

struct Updates {
  Tensor values;
  Combine combine;
};

Updates updates_in(const NodeCall& node) {
  constexpr Choices<Combine, 7> modes{{{"add", Combine::add},
                                       {"update", Combine::replace},
                                       {"sub", Combine::add},
                                       {"mul", Combine::multiply},
                                       {"div", Combine::multiply},
                                       {"max", Combine::max},
                                       {"min", Combine::min}}};
  const std::string mode = node.text("mode", "");
  Tensor values = node.tensor("updates");
  if (mode == "sub") values = -std::move(values);
  if (mode == "div") {
    if (!is_floating(values.dtype())) refuse("the mode 'div' needs floating updates");
    values = reciprocal(std::move(values));
  }
  return {std::move(values), chosen(node, "mode", modes)};
}

Tensor scatter_along(const NodeCall& node, bool shares_indices) {
  const Updates updates = updates_in(node);
  const Index axis = axis_in(node, updates.values, node.integer("axis", 0));
  Tensor indices = node.tensor("indices");
  if (shares_indices) {
    indices = broadcast_to(along_axis(std::move(indices), axis, updates.values.ndim()),
                           updates.values.shape());
  }
  return scatter_elements(node.tensor("data"), std::move(indices), updates.values, axis,
                          updates.combine);
}

void list_ops(OpList& ops) {
  constexpr std::string_view scattering = "data indices updates axis mode validate_indices";
  ops.add({"gather", 15, one_operand, "indices axis batch_dims validate_indices"}, gather_op);
  ops.add({"gather_along_axis", 15, one_operand, "indices axis validate_indices"},
          [](const NodeCall& node) {
            return gather_elements(node.tensor(0), node.tensor("indices"), node.integer("axis", 0));
          });
  ops.add({"gather_nd", 15, one_operand, "indices batch_dims validate_indices"},
          [](const NodeCall& node) {
            return gather_nd(node.tensor(0), node.tensor("indices"), node.integer("batch_dims", 0));
          });
  ops.add({"scatter", 15, no_operand, scattering},
          [](const NodeCall& node) { return scatter_along(node, true); });
  ops.add({"scatter_along_axis", 15, no_operand, scattering},
          [](const NodeCall& node) { return scatter_along(node, false); });
  ops.add({"scatter_nd", 15, no_operand, "data indices updates mode validate_indices"},
          [](const NodeCall& node) {
            const Updates updates = updates_in(node);
            return scatter_nd(node.tensor("data"), node.tensor("indices"), updates.values,
                              updates.combine);
          });
  ops.add({"slice_by_index", 15, one_operand, "begin end stride begin_mask end_mask squeeze_mask"},
          [](const NodeCall& node) { return selected(node, node.tensor(0)); });
  ops.add({"slice_by_size", 15, one_operand, "begin size"}, slice_by_size_op);
  ops.add(
      {"slice_update", 18, one_operand, "update begin end stride begin_mask end_mask squeeze_mask"},
      slice_update_op);
  ops.add({"sliding_windows", 15, one_operand, "axis size stride"}, sliding_windows_op);
}

const OpFamily family{"coreml", list_ops};

}  // namespace
}  // namespace tegula::import::coreml
