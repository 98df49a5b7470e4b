#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/widening.hpp"
#include "import/onnx/ops/reading.hpp"
#include "import/onnx/types.hpp"

// Products of small integers are taken in float64, where they are exact and have fast kernels.

namespace tegula::import::onnx {
namespace {

/// A scale or a zero point, shaped to broadcast to `x`: one in all, or one for each of an axis.
Tensor spread(Tensor values, const Tensor& x, Index axis) {
  if (values.size() == 1) return reshape(std::move(values), {});
  if (values.ndim() != 1) return values;
  if (values.size() != x.shape(axis)) {
    refuse("{} scales or zero points do not fit axis {} of shape {}", values.size(), axis,
           to_string(x.shape()));
  }
  return along_axis(std::move(values), axis, x.ndim());
}

/// The same for an input of QuantizeLinear or DequantizeLinear, which may have one for each block.
Tensor setting(const NodeCall& node, std::size_t input) {
  const Tensor x = node.tensor(0);
  const Index axis = node.integer("axis", 1);
  const Index block = node.integer("block_size", 0);
  if (block <= 0) return spread(node.tensor(input), x, axis);
  return take(node.tensor(input), floor_divide(arange(x.shape(axis)), block), {axis});
}

/// `astype` stops at the ends of the range.
Tensor rounded_to(Tensor steps, Tensor zero_point) {
  const DType dtype = zero_point.dtype();
  return astype(round(widened(std::move(steps))) + std::move(zero_point), dtype);
}

Tensor quantised(const NodeCall& node) {
  const Index code = node.integer("output_dtype", 0);
  Tensor zero_point =
      node.has(2) ? setting(node, 2) : zeros({}, {code == 0 ? DType::uint8 : dtype_for(code)});
  return rounded_to(node.tensor(0) / setting(node, 1), std::move(zero_point));
}

Tensor dequantised(const NodeCall& node) {
  Tensor steps = astype(node.tensor(0), DType::float32);
  if (node.has(2)) steps -= astype(setting(node, 2), DType::float32);
  return astype(std::move(steps) * setting(node, 1), node.tensor(1).dtype());
}

Results quantised_by_range(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Tensor low = minimum(min(x), 0);
  const Tensor high = maximum(max(x), 0);
  const Tensor scale = where(high == low, 1, (high - low) / 255);
  const Tensor zero_point = astype(round(-low / scale), DType::uint8);
  return {rounded_to(x / scale, zero_point), scale, zero_point};
}

/// An input less its zero point, if it has one.
Tensor centred(const NodeCall& node, std::size_t input, std::size_t zero_point, Index axis) {
  Tensor x = astype(node.tensor(input), DType::float64);
  return node.has(zero_point) ? x - spread(node.tensor(zero_point), x, axis) : x;
}

/// For QLinearMatMul and QLinearConv, whose factors' scales run along these axes of `sums`.
Tensor requantised(const NodeCall& node, const Tensor& sums, Index left_axis, Index right_axis) {
  const auto scale = [&](std::size_t input, Index axis) {
    return spread(widened(node.tensor(input)), sums, axis);
  };
  Tensor factor = scale(1, left_axis) * scale(4, right_axis) / scale(6, left_axis);
  return rounded_to(astype(sums, DType::float32) * std::move(factor),
                    spread(node.tensor(7), sums, left_axis));
}

void list_ops(OpList& ops) {
  constexpr std::string_view convolving = "auto_pad dilations group kernel_shape pads strides";
  ops.add({"QuantizeLinear", 10, {2, 3}, "axis block_size output_dtype saturate", {}, unknown_type},
          quantised);
  ops.add({"DequantizeLinear", 10, {2, 3}, "axis block_size"}, dequantised);
  ops.add({"DynamicQuantizeLinear", 11, {1, 1}}, quantised_by_range);
  ops.add({"MatMulInteger", 10, {2, 4}}, [](const NodeCall& node) {
    return astype(matmul(centred(node, 0, 2, -2), centred(node, 1, 3, -1)), DType::int32);
  });
  ops.add({"QLinearMatMul", 10, {8, 8}}, [](const NodeCall& node) {
    return requantised(node, matmul(centred(node, 0, 2, -2), centred(node, 3, 5, -1)), -2, -1);
  });
  ops.add({"ConvInteger", 10, {2, 4}, convolving}, [](const NodeCall& node) {
    return astype(convolve(centred(node, 0, 2, 1), centred(node, 1, 3, 0), {}, window_of(node),
                           node.integer("group", 1)),
                  DType::int32);
  });
  ops.add({"QLinearConv", 10, {8, 9}, convolving}, [](const NodeCall& node) {
    const Tensor sums =
        convolve(centred(node, 0, 2, 1), centred(node, 3, 5, 0), node.optional_tensor(8),
                 window_of(node), node.integer("group", 1));
    return requantised(node, sums, 1, 1);
  });
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
