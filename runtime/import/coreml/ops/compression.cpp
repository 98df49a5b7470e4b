// Quantised, palettised and sparse values. The reader has unpacked their bits into bytes.

#include <algorithm>

#include <tegula/creation.hpp>
#include <tegula/cumulative.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/coreml/ops/settings.hpp"

namespace tegula::import::coreml {
namespace {

Tensor floats(Tensor x) { return astype(std::move(x), DType::float32); }

/// A number, or a vector that runs along the node's axis of `x`. Zero if it is left out.
Operand along(const NodeCall& node, const char* key, const Tensor& x) {
  if (!node.has(key)) return 0;
  Tensor values = floats(node.tensor(key));
  if (values.size() == 1) return reshape(std::move(values), {});
  return along_axis(std::move(values), axis_in(node, x, node.integer("axis")), x.ndim());
}

Tensor dequantized(const NodeCall& node, const char* key) {
  const Tensor x = node.tensor(key);
  return (floats(x) - along(node, "zero_point", x)) * along(node, "scale", x);
}

Tensor quantize_op(const NodeCall& node) {
  const Tensor x = node.tensor("input");
  return astype(round(x / along(node, "scale", x)) + along(node, "zero_point", x),
                dtype_setting(node, "output_dtype"));
}

/// `blocks` has an element for each of the equal blocks of `shape`. The result broadcasts to it.
Tensor over_blocks(Tensor blocks, const Shape& shape) {
  const auto divides = [](Index count, Index length) { return count > 0 && length % count == 0; };
  if (!std::ranges::equal(blocks.shape(), shape, divides)) {
    refuse("{} blocks do not divide the shape {}", to_string(blocks.shape()), to_string(shape));
  }
  for (Index axis = 0; axis < blocks.ndim(); ++axis) {
    const Index count = blocks.shape(axis);
    const Index size = shape[static_cast<std::size_t>(axis)] / count;
    if (count > 1 && size != 1) blocks = repeat(std::move(blocks), size, {axis});
  }
  return blocks;
}

Tensor blockwise_op(const NodeCall& node) {
  Tensor data = floats(node.tensor("data"));
  const Shape shape = data.shape();
  if (node.has("offset")) data -= over_blocks(floats(node.tensor("offset")), shape);
  return std::move(data) * over_blocks(node.tensor("scale"), shape);
}

/// The palette is a vector before iOS 18, and (blocks…, entries, width of an entry) since.
Tensor lut_op(const NodeCall& node) {
  const Tensor lut = node.tensor("lut");
  const Tensor indices = astype(node.tensor("indices"), DType::int64);
  if (lut.ndim() < 2) return take(lut, indices);
  const Shape blocks(lut.shape().begin(), lut.shape().end() - 2);
  const Index width = lut.shape(-1);
  const Tensor starts = reshape(arange(element_count(blocks)) * lut.shape(-2), blocks);
  const Tensor entries = indices + over_blocks(starts, indices.shape());
  if (width == 1) return take(lut, entries);
  const Index axis = axis_in(node, indices, node.integer("vector_axis"));
  Shape shape = indices.shape();
  shape[static_cast<std::size_t>(axis)] = element_count({indices.shape(axis), width});
  return reshape(moveaxis(take(reshape(lut, {-1, width}), entries, {0}), {-1}, {axis + 1}), shape);
}

Tensor sparse_op(const NodeCall& node) {
  const Tensor data = node.tensor("nonzero_data");
  const Tensor mask = node.tensor("mask");
  const Tensor is_set = reshape(mask != 0, {mask.size()});
  const Tensor places = where(is_set, cumulative_sum(is_set), 0);
  return reshape(take(concat({zeros({1}, {data.dtype()}), data}), places), mask.shape());
}

void list_ops(OpList& ops) {
  ops.add({"constexpr_affine_dequantize", 16, no_operand, "quantized_data zero_point scale axis"},
          [](const NodeCall& node) { return dequantized(node, "quantized_data"); });
  ops.add({"constexpr_blockwise_shift_scale", 18, no_operand, "data scale offset"}, blockwise_op);
  ops.add({"constexpr_cast", 16, no_operand, "source_val output_dtype"}, [](const NodeCall& node) {
    return astype(node.tensor("source_val"), dtype_setting(node, "output_dtype"));
  });
  ops.add({"constexpr_lut_to_dense", 16, no_operand, "indices lut vector_axis"}, lut_op);
  ops.add({"constexpr_sparse_to_dense", 16, no_operand, "nonzero_data mask"}, sparse_op);
  ops.add({"dequantize", 17, no_operand, "input zero_point scale axis"},
          [](const NodeCall& node) { return dequantized(node, "input"); });
  ops.add({"quantize", 17, no_operand, "input zero_point scale axis output_dtype"}, quantize_op);
}

const OpFamily family{"coreml", list_ops};

}  // namespace
}  // namespace tegula::import::coreml
