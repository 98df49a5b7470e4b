// Ops that make tensors from shapes, or rearrange their elements.

#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/indexing.hpp"
#include "import/coreml/ops/settings.hpp"

namespace tegula::import::coreml {
namespace {

Scalar number(const NodeCall& node, const char* key, DType dtype, Index fallback = 0) {
  if (is_floating(dtype)) return node.real(key, static_cast<double>(fallback));
  return node.integer(key, fallback);
}

Tensor filled(const NodeCall& node, const Shape& shape) {
  const DType dtype = number_type(node, "value", DType::float32);
  return full(shape, number(node, "value", dtype), {dtype});
}

Tensor range_op(const NodeCall& node) {
  const DType dtype = number_type(node, "end", DType::int32);
  return arange(number(node, "start", dtype), number(node, "end", dtype),
                number(node, "step", dtype, 1), {dtype});
}

Tensor one_hot_op(const NodeCall& node) {
  const DType dtype = number_type(node, "on_value", DType::int32);
  return one_hot(node.tensor("indices"), node.integer("one_hot_vector_size"),
                 node.integer("axis", -1), full({}, number(node, "on_value", dtype, 1), {dtype}),
                 full({}, number(node, "off_value", dtype), {dtype}));
}

Tensor shape_op(const NodeCall& node) {
  const Shape shape = node.tensor(0).shape();
  if (std::ranges::any_of(shape,
                          [](Index length) { return !std::in_range<std::int32_t>(length); })) {
    refuse("the shape {} does not fit int32", to_string(shape));
  }
  return from_vector(std::vector<std::int32_t>(shape.begin(), shape.end()), {std::ssize(shape)});
}

Tensor reshape_op(const NodeCall& node) {
  Tensor x = node.tensor(0);
  Shape shape = node.integers("shape");
  // A zero copies the length that is as far from the end, or is 1 where `x` has no such axis.
  for (Index back = 1; back <= std::ssize(shape); ++back) {
    Index& length = *(shape.end() - back);
    if (length == 0) length = back <= x.ndim() ? x.shape(-back) : 1;
  }
  return reshape(std::move(x), shape);
}

Tensor expand_dims_op(const NodeCall& node) {
  Tensor x = node.tensor(0);
  std::vector<Index> axes = node.integers("axes");
  const Index ndim = x.ndim() + std::ssize(axes);
  for (Index& axis : axes) {
    if (axis < -ndim || axis >= ndim) refuse("a result of {} axes has no axis {}", ndim, axis);
    if (axis < 0) axis += ndim;
  }
  std::ranges::sort(axes);
  for (const Index axis : axes) x = expand_dims(std::move(x), {axis});
  return x;
}

Tensor squeeze_op(const NodeCall& node) {
  Tensor x = node.tensor(0);
  if (!node.has("axes")) return squeeze(std::move(x));
  std::vector<Index> axes = node.integers("axes");
  std::erase_if(axes, [&](Index axis) { return x.shape(axis_in(node, x, axis)) != 1; });
  return squeeze(std::move(x), {axes});
}

Tensor concat_op(const NodeCall& node) {
  std::vector<Tensor> parts = node.tensors();
  // Shapes are put together from single lengths.
  for (Tensor& part : parts) {
    if (part.ndim() == 0) part = reshape(std::move(part), {1});
  }
  const Index axis = axis_in(node, parts[0], node.integer("axis"));
  if (!node.flag("interleave")) return concat(std::move(parts), {axis});
  Shape shape = parts[0].shape();
  shape[static_cast<std::size_t>(axis)] = element_count({parts[0].shape(axis), std::ssize(parts)});
  return reshape(stack(std::move(parts), {axis + 1}), shape);
}

Results split_op(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Index axis = axis_in(node, x, node.integer("axis"));
  const auto count = static_cast<Index>(node.output_count());
  const Shape even(node.output_count(), x.shape(axis) / std::max<Index>(count, 1));
  const Shape lengths = node.integers("split_sizes", even);
  if (std::ssize(lengths) != count || node.integer("num_splits", count) != count) {
    refuse("the count of parts is not that of its {} outputs", count);
  }
  return split(x, axis, lengths);
}

Tensor pad_op(const NodeCall& node) {
  constexpr Choices<PadMode, 3> modes{{{"constant", PadMode::constant},
                                       {"reflect", PadMode::reflect},
                                       {"replicate", PadMode::edge}}};
  const Tensor x = node.tensor(0);
  return pad(x, margins_in(node, "pad"), chosen(node, "mode", modes), node.real("constant_val", 0));
}

Tensor band_part_op(const NodeCall& node) {
  Tensor x = node.tensor(0);
  if (const Index lower = node.integer("lower", -1); lower >= 0) x = triu(std::move(x), {-lower});
  if (const Index upper = node.integer("upper", -1); upper >= 0) x = tril(std::move(x), {upper});
  return x;
}

void list_creation(OpList& ops) {
  ops.add({"const", 15}, {});
  ops.add({"fill", 15, no_operand, "shape value"},
          [](const NodeCall& node) { return filled(node, node.integers("shape")); });
  ops.add({"fill_like", 16, no_operand, "ref_tensor value"},
          [](const NodeCall& node) { return filled(node, node.tensor("ref_tensor").shape()); });
  ops.add({"one_hot", 15, no_operand, "indices one_hot_vector_size axis on_value off_value"},
          one_hot_op);
  ops.add({"range_1d", 15, no_operand, "start end step"}, range_op);
  ops.add({"shape", 15, one_operand}, shape_op);
}

void list_ops(OpList& ops) {
  list_creation(ops);
  ops.add({"band_part", 15, one_operand, "lower upper"}, band_part_op);
  ops.add({"concat", 15, some_operands, "axis interleave"}, concat_op);
  ops.add({"expand_dims", 15, one_operand, "axes"}, expand_dims_op);
  ops.add({"flatten2d", 15, one_operand, "axis"}, [](const NodeCall& node) {
    return flatten_at(node.op(), node.tensor(0), node.integer("axis", 1));
  });
  ops.add({"pad", 15, one_operand, "pad mode constant_val"}, pad_op);
  ops.add({"reshape", 15, one_operand, "shape"}, reshape_op);
  ops.add({"reverse", 15, one_operand, "axes"}, [](const NodeCall& node) {
    return flip(node.tensor(0), {node.has("axes") ? Axes(node.integers("axes")) : Axes()});
  });
  ops.add({"split", 15, one_operand, "num_splits split_sizes axis"}, split_op);
  ops.add({"squeeze", 15, one_operand, "axes"}, squeeze_op);
  ops.add({"stack", 15, some_operands, "axis"},
          [](const NodeCall& node) { return stack(node.tensors(), {node.integer("axis")}); });
  ops.add({"tile", 15, one_operand, "reps"},
          [](const NodeCall& node) { return tile(node.tensor(0), node.integers("reps")); });
  ops.add({"transpose", 15, one_operand, "perm"},
          [](const NodeCall& node) { return permute_dims(node.tensor(0), node.integers("perm")); });
}

const OpFamily family{"coreml", list_ops};

}  // namespace
}  // namespace tegula::import::coreml
