#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/function_table.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

/// A key, taken apart: slice, drop axes, add axes, then pick with `arrays` along `array_axes`.
struct Key {
  std::vector<Slice> slices;
  Shape dropped_axes;
  Shape new_axes;  ///< Positions once `dropped_axes` are gone.
  std::vector<Tensor> arrays;
  Shape array_axes;  ///< Positions once `new_axes` are there.
  /// NumPy puts the arrays' axes first if something stands between arrays and whole numbers.
  bool arrays_go_first = false;
};

bool is_picker(const Dynamic& item) {
  return item.as<None>() == nullptr && item.as<Ellipsis>() == nullptr &&
         item.as<SliceLiteral>() == nullptr;
}

Tensor index_array(Dynamic item) {
  const std::string given = describe(item);
  auto indices = from_dynamic<Tensor>(std::move(item), {"getitem", "key"});
  if (indices.dtype() == DType::boolean) {
    refuse(
        "getitem: a boolean mask cannot index, since the result's shape would depend on the data; "
        "use where(mask, x, 0)");
  }
  if (!is_integer(indices.dtype()) && indices.size() > 0) {
    refuse("getitem: an index must be a whole number, a slice, None, ... or integers, not {}",
           given);
  }
  return indices;
}

Slice single(Index index, std::size_t axis, const Shape& shape) {
  if (index < -shape[axis] || index >= shape[axis]) {
    refuse("getitem: index {} is out of range for axis {} of shape {}", index, axis,
           to_string(shape));
  }
  const Index start = index < 0 ? index + shape[axis] : index;
  return {start, start + 1};
}

/// How many axes `...` stands for.
Index unnamed_axes(const std::vector<Dynamic>& items, const Shape& shape) {
  Index named = 0;
  Index ellipses = 0;
  for (const Dynamic& item : items) {
    if (item.as<None>() == nullptr) ++(item.as<Ellipsis>() != nullptr ? ellipses : named);
  }
  if (ellipses > 1) refuse("getitem: a key may hold only one '...'");
  if (named > std::ssize(shape)) {
    refuse("getitem: too many indices for shape {}: {}", to_string(shape), named);
  }
  return std::ssize(shape) - named;
}

Key parse_key(std::vector<Dynamic> items, const Shape& shape) {
  const Index unnamed = unnamed_axes(items, shape);
  const auto first_picker = std::find_if(items.begin(), items.end(), is_picker);
  const auto gap = std::find_if_not(first_picker, items.end(), is_picker);
  Key key;
  key.arrays_go_first = std::any_of(gap, items.end(), is_picker);
  Index result_axis = 0;
  for (Dynamic& item : items) {
    if (const auto* index = item.as<Index>()) {
      key.dropped_axes.push_back(std::ssize(key.slices));
      key.slices.push_back(single(*index, key.slices.size(), shape));
    } else if (item.as<Ellipsis>() != nullptr) {
      key.slices.insert(key.slices.end(), unnamed, {});
      result_axis += unnamed;
    } else if (item.as<None>() != nullptr) {
      key.new_axes.push_back(result_axis++);
    } else if (const auto* range = item.as<SliceLiteral>()) {
      key.slices.push_back({range->start, range->stop, range->step});
      ++result_axis;
    } else {
      key.slices.emplace_back();
      key.arrays.push_back(index_array(std::move(item)));
      key.array_axes.push_back(result_axis++);
    }
  }
  return key;
}

/// Merges the arrays' axes into one, at `axis`, and the arrays into row-major positions along it.
Tensor pick(Tensor x, Key key) {
  const Index axis = key.arrays_go_first ? 0 : key.array_axes.front();
  const Index count = std::ssize(key.arrays);
  Shape destinations;
  Shape common;
  for (Index i = 0; i < count; ++i) {
    destinations.push_back(axis + i);
    common = broadcast_shapes("getitem", common, key.arrays[i].shape());
  }
  x = moveaxis(std::move(x), key.array_axes, destinations);
  if (count == 1) return take(std::move(x), std::move(key.arrays.front()), {axis});

  Shape shape = x.shape();
  Tensor positions = full({}, 0);
  Index merged = 1;
  for (Index i = 0; i < count; ++i) {
    const Index length = shape[axis + i];
    // Taking from a range checks each index, and counts the negative ones from the end.
    positions = std::move(positions) * length + take(arange(length), std::move(key.arrays[i]));
    merged *= length;
  }
  shape.erase(shape.begin() + axis + 1, shape.begin() + axis + count);
  shape[axis] = merged;
  return take(reshape(std::move(x), shape), std::move(positions), {axis});
}

Tensor getitem(Tensor x, Dynamic given) {
  const Call call("getitem", x, given);
  require_elements("getitem", x);
  std::vector<Dynamic> items;
  if (auto* tuple = given.as<Sequence>(); tuple != nullptr && tuple->is_tuple) {
    items = std::move(tuple->items);
  } else {
    items.push_back(std::move(given));
  }
  Key key = parse_key(std::move(items), x.shape());
  x = squeeze(slice(std::move(x), key.slices), {key.dropped_axes});
  for (const Index axis : key.new_axes) x = expand_dims(std::move(x), {axis});
  return call.returns(key.arrays.empty() ? std::move(x) : pick(std::move(x), std::move(key)));
}

void list_functions(FunctionList& list) {
  list.add("getitem(x, key)",
           "`x[key]`: whole numbers, slices, `None`, `...`, and lists or tensors of integers.",
           {"x[1:4, ::-2]", "t[..., None, -1]", "v[k]", "x[[0, 4, -1], [6, 2, 2]]"}, getitem);
  list.add("take(x, indices, axis=None)", "The parts of `x` at `indices` along an axis.",
           {"take(x, [4, 0, -1], axis=0)", "take(t, k, axis=2)"},
           [](Tensor x, Tensor indices, std::optional<Index> axis) {
             return take(std::move(x), std::move(indices), {axis});
           });
  list.add("take_along_axis(x, indices, axis=-1)",
           "As `take`, with indices of its own for each line along the axis.",
           {"take_along_axis(x, k)", "take_along_axis(x, k[:2, :1], axis=0)"},
           [](Tensor x, Tensor indices, Index axis) {
             return take_along_axis(std::move(x), std::move(indices), {axis});
           });
}

const Family family{"Indexing", list_functions};

}  // namespace
}  // namespace tegula
