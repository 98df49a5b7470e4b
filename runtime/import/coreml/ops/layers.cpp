// Products, convolutions, pooling and norms.

#include <algorithm>

#include <tegula/attention.hpp>
#include <tegula/convolution.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/einsum.hpp"
#include "import/compositions/norms.hpp"
#include "import/compositions/windows.hpp"
#include "import/coreml/ops/settings.hpp"

namespace tegula::import::coreml {
namespace {

Tensor factor(const NodeCall& node, int position, const char* flag) {
  Tensor x = node.tensor(position);
  return node.flag(flag) && x.ndim() > 1 ? matrix_transpose(std::move(x)) : x;
}

Tensor linear_op(const NodeCall& node) {
  Tensor product = matmul(node.tensor(0), matrix_transpose(node.tensor("weight")));
  return node.has("bias") ? std::move(product) + node.tensor("bias") : product;
}

Tensor attention_op(const NodeCall& node) {
  return scaled_dot_product_attention(node.tensor("query"), node.tensor("key"),
                                      node.tensor("value"), {node.optional_tensor("attn_mask")});
}

Window window_in(const NodeCall& node) {
  constexpr Choices<AutoPad, 4> pad_types{{{"valid", AutoPad::none},
                                           {"custom", AutoPad::none},
                                           {"same", AutoPad::same_upper},
                                           {"same_lower", AutoPad::same_lower}}};
  Window window{node.integers("kernel_sizes", {}), node.integers("strides", {}),
                node.integers("dilations", {})};
  window.auto_pad = chosen(node, "pad_type", pad_types);
  if (node.text("pad_type", "") == "custom") window.margins = margins_in(node, "pad");
  window.ceil_mode = node.flag("ceil_mode");
  return window;
}

Tensor conv_op(const NodeCall& node) {
  return convolve(node.tensor(0), node.tensor("weight"), node.optional_tensor("bias"),
                  window_in(node), node.integer("groups", 1));
}

Tensor conv_transpose_op(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Window window = window_in(node);
  const bool is_same = window.auto_pad != AutoPad::none;
  const auto result = [&](const TransposedSize& size) {
    return convolve_transposed(x, node.tensor("weight"), node.optional_tensor("bias"), window,
                               node.integer("groups", 1), size);
  };
  Tensor y = result({});
  if (!node.has("output_shape")) return y;
  const Shape shape = per_axis(node, "output_shape", y);
  if (shape == y.shape()) return y;
  Shape lengths(shape.begin() + 2, shape.end());
  if (is_same) return result({.lengths = lengths});
  // The margins hold, and the result grows at its end.
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    lengths[i] = element_count({lengths[i]}) - y.shape()[i + 2];
  }
  return result({.extra = lengths});
}

double epsilon(const NodeCall& node) { return node.real("epsilon", 1e-5); }

Tensor layer_norm_op(const NodeCall& node) {
  Tensor x = node.tensor(0);
  std::vector<Index> axes = node.integers("axes", axes_between(0, x.ndim()));
  for (Index& axis : axes) axis = axis_in(node, x, axis);
  std::ranges::sort(axes);
  if (axes.empty() || std::ranges::adjacent_find(axes) != axes.end()) {
    refuse("'axes' must name some axes, and each once");
  }
  if (axes[0] == x.ndim() - std::ssize(axes)) {
    const Shape last(x.shape().begin() + axes[0], x.shape().end());
    return layer_norm(std::move(x), last, node.optional_tensor("gamma"),
                      node.optional_tensor("beta"), {epsilon(node)});
  }
  Shape spread(x.shape().size(), 1);
  for (const Index axis : axes) spread[static_cast<std::size_t>(axis)] = x.shape(axis);
  x = standardise(std::move(x), axes, epsilon(node));
  if (node.has("gamma")) x *= reshape(node.tensor("gamma"), spread);
  if (node.has("beta")) x += reshape(node.tensor("beta"), spread);
  return x;
}

void list_norms(OpList& ops) {
  ops.add({"batch_norm", 15, one_operand, "mean variance gamma beta epsilon"},
          [](const NodeCall& node) {
            return batch_norm(node.tensor(0), node.tensor("mean"), node.tensor("variance"),
                              node.optional_tensor("gamma"), node.optional_tensor("beta"),
                              {.eps = epsilon(node)});
          });
  ops.add({"instance_norm", 15, one_operand, "gamma beta epsilon"}, [](const NodeCall& node) {
    return instance_norm(node.tensor(0), node.optional_tensor("gamma"),
                         node.optional_tensor("beta"), epsilon(node));
  });
  ops.add({"l2_norm", 15, one_operand, "epsilon"}, [](const NodeCall& node) {
    const Tensor x = node.tensor(0);
    return x / sqrt(sum(square(x), {{-3, -2, -1}, true}) + node.real("epsilon", 1e-6));
  });
  ops.add({"layer_norm", 15, one_operand, "axes gamma beta epsilon"}, layer_norm_op);
  ops.add({"local_response_norm", 15, one_operand, "size alpha beta k"}, [](const NodeCall& node) {
    return local_response_norm(node.tensor(0), node.integer("size"), node.real("alpha", 1e-4),
                               node.real("beta", 0.75), node.real("k", 1));
  });
  ops.add({"softmax", 15, one_operand, "axis"},
          [](const NodeCall& node) { return softmax(node.tensor(0), {node.integer("axis", -1)}); });
}

void list_windows(OpList& ops) {
  constexpr std::string_view pooling = "kernel_sizes strides pad_type pad ceil_mode";
  ops.add({"conv", 15, one_operand, "weight bias strides pad_type pad dilations groups"}, conv_op);
  ops.add({"conv_transpose", 15, one_operand,
           "weight bias strides pad_type pad dilations groups output_shape"},
          conv_transpose_op);
  ops.add({"avg_pool", 15, one_operand,
           "kernel_sizes strides pad_type pad ceil_mode exclude_padding_from_average"},
          [](const NodeCall& node) {
            return average_pool(node.tensor(0), window_in(node),
                                !node.flag("exclude_padding_from_average"));
          });
  ops.add({"l2_pool", 15, one_operand, pooling},
          [](const NodeCall& node) { return norm_pool(node.tensor(0), window_in(node), 2); });
  ops.add({"max_pool", 15, one_operand, pooling},
          [](const NodeCall& node) { return max_pool(node.tensor(0), window_in(node)); });
}

void list_ops(OpList& ops) {
  list_norms(ops);
  list_windows(ops);
  ops.add({"einsum", 15, two_operands, "equation"},
          [](const NodeCall& node) { return einsum(node.text("equation"), node.tensors()); });
  ops.add({"linear", 15, one_operand, "weight bias"}, linear_op);
  ops.add({"matmul", 15, two_operands, "transpose_x transpose_y"}, [](const NodeCall& node) {
    return matmul(factor(node, 0, "transpose_x"), factor(node, 1, "transpose_y"));
  });
  ops.add({"scaled_dot_product_attention", 18, no_operand, "query key value attn_mask"},
          attention_op);
}

const OpFamily family{"coreml", list_ops};

}  // namespace
}  // namespace tegula::import::coreml
