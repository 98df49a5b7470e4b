#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/blocks.hpp"
#include "import/compositions/indexing.hpp"
#include "import/onnx/ops/reading.hpp"
#include "import/onnx/types.hpp"
#include "ops/layout.hpp"

// The ops that read shapes, make values of a shape, or move elements about.

namespace tegula::import::onnx {
namespace {

Tensor shape_of(const NodeCall& node) {
  const Shape shape = node.tensor(0).shape();
  const Index ndim = std::ssize(shape);
  const auto bound = [ndim](Index given) {
    return std::clamp<Index>(given < 0 ? given + ndim : given, 0, ndim);
  };
  const Index start = bound(node.integer("start", 0));
  const Index end = std::max(start, bound(node.integer("end", ndim)));
  return from_vector(Shape(shape.begin() + start, shape.begin() + end), {end - start});
}

/// A shape that an input gives.
Shape lengths_in(const NodeCall& node, std::size_t input) {
  Shape shape = node.integers(input);
  element_count(shape);  // Refuses a negative or absurd one.
  return shape;
}

Tensor filled(const NodeCall& node) {
  if (!node.has("value")) return zeros(lengths_in(node, 0), {DType::float32});
  return broadcast_to(reshape(node.tensor("value"), {}), lengths_in(node, 0));
}

Tensor range(const NodeCall& node) {
  const DType dtype = node.tensor(0).dtype();
  if (is_floating(dtype)) return arange(node.real(0), node.real(1), node.real(2), {dtype});
  return arange(node.integer(0), node.integer(1), node.integer(2), {dtype});
}

Tensor eye_like(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  require_count("the shape", x.shape().size(), 2);
  const DType dtype = node.has("dtype") ? dtype_for(node.integer("dtype")) : x.dtype();
  return eye(x.shape(0), {x.shape(1), node.integer("k", 0), dtype});
}

Tensor reshaped(const NodeCall& node) {
  Tensor x = node.tensor(0);
  Shape shape = node.integers(1);
  for (Index axis = 0; axis < std::ssize(shape) && !node.flag("allowzero"); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.shape(axis);
  }
  return reshape(std::move(x), shape);
}

Tensor squeezed(const NodeCall& node) {
  const Key axes = either(node, "axes", 1);
  return squeeze(node.tensor(0), {node.has(axes) ? Axes(node.integers(axes)) : Axes()});
}

Tensor unsqueezed(const NodeCall& node) {
  Shape shape = node.tensor(0).shape();
  const std::vector<Index> given = node.integers(either(node, "axes", 1));
  std::vector<std::size_t> axes = distinct_axes(node.op(), given, shape.size() + given.size());
  std::sort(axes.begin(), axes.end());
  for (const std::size_t axis : axes) shape.insert(shape.begin() + static_cast<Index>(axis), 1);
  return reshape(node.tensor(0), shape);
}

std::vector<Tensor> parts(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Index axis = node.integer("axis", 0);
  const Key given = either(node, "split", 1);
  Shape lengths = node.integers(given, {});
  if (lengths.empty()) {
    const auto count = static_cast<Index>(node.output_count());
    if (count == 0 || node.integer("num_outputs", count) != count)
      refuse("num_outputs is not the node's {}", count);
    const Index most = ceil_div(x.shape(axis), count);
    for (Index i = 0; i < count; ++i)
      lengths.push_back(std::clamp<Index>(x.shape(axis) - i * most, 0, most));
  }
  require_count("split", lengths.size(), node.output_count());
  return split(x, axis, lengths);
}

Tensor sliced(const NodeCall& node) {
  Tensor x = node.tensor(0);
  const std::vector<Index> starts = node.integers(either(node, "starts", 1));
  const std::vector<Index> ends = node.integers(either(node, "ends", 2));
  const auto axes = distinct_axes(
      node.op(), node.integers(either(node, "axes", 3), axes_between(0, std::ssize(starts))),
      x.shape().size());
  const std::vector<Index> steps = node.integers(4, Shape(starts.size(), 1));
  require_count("ends", ends.size(), starts.size());
  require_count("axes", axes.size(), starts.size());
  require_count("steps", steps.size(), starts.size());
  std::vector<Slice> slices(x.shape().size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // Unlike Python's, a backward slice from before the start still has the first element.
    slices[axes[i]] = {std::max(starts[i], -x.shape()[axes[i]]), ends[i], steps[i]};
  }
  return slice(std::move(x), slices);
}

Tensor padded(const NodeCall& node) {
  Tensor x = node.tensor(0);
  const auto mode =
      static_cast<PadMode>(choice(node, "mode", {"constant", "reflect", "edge", "wrap"}));
  const std::vector<Margin> margins = margins_from(node.integers(either(node, "pads", 1)));
  const std::vector<Index> axes = axes_in(node, 3, x);
  require_count("pads", 2 * margins.size(), 2 * axes.size());
  const bool has_value = node.has(2) && node.tensor(2).size() > 0;
  const Operand value = has_value ? Operand(node.tensor(2)) : node.real("value", 0);
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = pad_axis(std::move(x), axes[i], margins[i], mode, value);
  return x;
}

Tensor centred(const NodeCall& node) {
  Tensor x = node.tensor(0);
  const Shape lengths = lengths_in(node, 1);
  const std::vector<Index> axes = axes_in(node, "axes", x);
  require_count("the shape", lengths.size(), axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index growth = lengths[i] - x.shape(axes[i]);
    x = pad_axis(std::move(x), axes[i], {growth / 2, growth - growth / 2});
  }
  return x;
}

void list_ops(OpList& ops) {
  ops.add({"Shape", 1, {1, 1}, "start end"}, shape_of);
  ops.add({"Size", 1, {1, 1}},
          [](const NodeCall& node) { return full({}, node.tensor(0).size()); });
  ops.add({"ConstantOfShape", 9, {1, 1}, "value"}, filled);
  ops.add({"Range", 11, {3, 3}}, range);
  ops.add({"EyeLike", 9, {1, 1}, "dtype k", {}, unknown_type}, eye_like);
  ops.add({"Reshape", 5, {2, 2}, "allowzero"}, reshaped);
  ops.add({"Flatten", 1, {1, 1}, "axis"}, [](const NodeCall& node) {
    return flatten_at(node.op(), node.tensor(0), node.integer("axis", 1));
  });
  ops.add({"Squeeze", 1, {1, 1}, "axes"}, squeezed);
  ops.add({"Squeeze", 13, {1, 2}}, squeezed);
  ops.add({"Unsqueeze", 1, {1, 1}, "axes"}, unsqueezed);
  ops.add({"Unsqueeze", 13, {2, 2}}, unsqueezed);
  ops.add({"Split", 2, {1, 1}, "axis split"}, parts);
  ops.add({"Split", 13, {1, 2}, "axis num_outputs"}, parts);
  ops.add({"Slice", 1, {1, 1}, "starts ends axes"}, sliced);
  ops.add({"Slice", 10, {3, 5}}, sliced);
  ops.add({"Pad", 2, {1, 1}, "mode pads value"}, padded);
  ops.add({"Pad", 11, {2, 4}, "mode"}, padded);
  ops.add({"CenterCropPad", 18, {2, 2}, "axes"}, centred);
  ops.add({"Concat", 4, {1, any_number}, "axis"},
          [](const NodeCall& node) { return concat(node.tensors(), {node.integer("axis")}); });
  ops.add({"Transpose", 1, {1, 1}, "perm"}, [](const NodeCall& node) {
    return node.has("perm") ? permute_dims(node.tensor(0), node.integers("perm"))
                            : transpose(node.tensor(0));
  });
  ops.add({"Expand", 8, {2, 2}}, [](const NodeCall& node) {
    return broadcast_to(node.tensor(0),
                        broadcast_shapes(node.op(), node.tensor(0).shape(), lengths_in(node, 1)));
  });
  ops.add({"Tile", 6, {2, 2}}, [](const NodeCall& node) {
    const std::vector<Index> repeats = node.integers(1);
    require_count("repeats", repeats.size(), node.tensor(0).shape().size());
    return tile(node.tensor(0), repeats);
  });
  ops.add({"Trilu", 14, {1, 2}, "upper"}, [](const NodeCall& node) {
    return (node.flag("upper", true) ? triu : tril)(node.tensor(0), {node.integer(1, 0)});
  });
  ops.add({"DepthToSpace", 1, {1, 1}, "blocksize mode"}, [](const NodeCall& node) {
    return depth_to_space(node.tensor(0), node.integer("blocksize"),
                          choice(node, "mode", {"DCR", "CRD"}) == 1);
  });
  ops.add({"SpaceToDepth", 1, {1, 1}, "blocksize"}, [](const NodeCall& node) {
    return space_to_depth(node.tensor(0), node.integer("blocksize"), false);
  });
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
