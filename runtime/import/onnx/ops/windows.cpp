#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/indexing.hpp"
#include "import/compositions/sweep.hpp"
#include "import/compositions/widening.hpp"
#include "import/onnx/ops/reading.hpp"

namespace tegula::import::onnx {
namespace {

Tensor convolution(const NodeCall& node) {
  return convolve(node.tensor(0), node.tensor(1), node.optional_tensor(2), window_of(node),
                  node.integer("group", 1));
}

Tensor transposed(const NodeCall& node) {
  Tensor x = node.tensor(0);
  TransposedSize size{node.integers("output_padding", {}), node.integers("output_shape", {})};
  // Some exporters give the batch and the channels too.
  if (x.ndim() > 2 && std::ssize(size.lengths) == x.ndim()) {
    size.lengths.erase(size.lengths.begin(), size.lengths.begin() + 2);
  }
  return convolve_transposed(std::move(x), node.tensor(1), node.optional_tensor(2), window_of(node),
                             node.integer("group", 1), size);
}

Results maxima(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Window window = window_of(node);
  Tensor values = max_pool(x, window);
  if (node.output_count() < 2) return values;
  Tensor positions = max_pool_positions(x, window);
  if (node.flag("storage_order")) {
    // The spatial axes are numbered in column-major order.
    std::vector<Index> order = axes_between(0, x.ndim());
    Shape shape = x.shape();
    std::reverse(order.begin() + 2, order.end());
    std::reverse(shape.begin() + 2, shape.end());
    positions = take(permute_dims(reshape(arange(x.size()), shape), order), std::move(positions));
  }
  return {std::move(values), std::move(positions)};
}

Tensor unpooled(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const std::vector<Sweep> sweeps = settings_of(node.op(), x, window_of(node));
  Shape shape{x.shape(0), x.shape(1)};
  for (const Sweep& sweep : sweeps) {
    shape.push_back((sweep.length - 1) * sweep.stride + sweep.taps - sweep.margin.before -
                    sweep.margin.after);
  }
  // ONNX's own tests and ONNX Runtime disagree on which of the two shapes the indices are for.
  if (node.integers(2, shape) != shape)
    refuse("an output_shape other than {} is not supported", to_string(shape));
  return reshape(scatter_elements(zeros({element_count(shape)}, {x.dtype()}),
                                  reshape(node.tensor(1), {x.size()}), reshape(x, {x.size()}), 0,
                                  Combine::replace),
                 shape);
}

/// Each column's block is added into the image by a transposed convolution with one tap a filter.
Tensor image_from_columns(const NodeCall& node) {
  const Tensor columns = node.tensor(0);
  require_count("the input's shape", columns.shape().size(), 3);
  Window window = window_of(node);
  window.size = node.integers(2);
  Shape image = node.integers(1);
  image.insert(image.begin(), {1, 1});
  const std::vector<Sweep> sweeps = sweeps_of(node.op(), zeros(image), window);
  const Index taps = element_count(window.size);
  image[0] = columns.shape(0);
  image[1] = columns.shape(1) / taps;
  Shape blocks{image[0] * image[1], taps};
  Shape filters{taps, 1};
  TransposedSize size;
  for (const Sweep& sweep : sweeps) {
    blocks.push_back(sweep.count);
    filters.push_back(sweep.taps);
    size.extra.push_back((sweep.margin.before + sweep.length + sweep.margin.after - sweep.span()) %
                         sweep.stride);
  }
  Tensor weight = reshape(eye(taps, {.dtype = DType::boolean}), filters);
  return like_input(node, reshape(convolve_transposed(reshape(columns, blocks), std::move(weight),
                                                      {}, window, 1, size),
                                  image));
}

ReduceOptions over_positions(const NodeCall& node) {
  return {axes_between(2, node.tensor(0).ndim()), true};
}

void list_ops(OpList& ops) {
  ops.add({"Conv", 1, {2, 3}, "auto_pad dilations group kernel_shape pads strides"}, convolution);
  ops.add({"ConvTranspose",
           1,
           {2, 3},
           "auto_pad dilations group kernel_shape output_padding output_shape pads strides"},
          transposed);
  ops.add({"Col2Im", 18, {3, 3}, "dilations pads strides"}, image_from_columns);
  ops.add({"MaxPool",
           1,
           {1, 1},
           "auto_pad ceil_mode dilations kernel_shape pads storage_order strides"},
          maxima);
  ops.add(
      {"MaxUnpool", 9, {2, 3}, "kernel_shape pads strides", "no `output_shape` but the default"},
      unpooled);
  ops.add({"AveragePool",
           1,
           {1, 1},
           "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides"},
          [](const NodeCall& node) {
            return average_pool(node.tensor(0), window_of(node), node.flag("count_include_pad"));
          });
  ops.add({"LpPool", 2, {1, 1}, "auto_pad ceil_mode dilations kernel_shape p pads strides"},
          [](const NodeCall& node) {
            return norm_pool(node.tensor(0), window_of(node), node.real("p", 2));
          });
  ops.add({"GlobalAveragePool", 1, {1, 1}},
          [](const NodeCall& node) { return mean(node.tensor(0), over_positions(node)); });
  ops.add({"GlobalMaxPool", 1, {1, 1}},
          [](const NodeCall& node) { return max(node.tensor(0), over_positions(node)); });
  ops.add({"GlobalLpPool", 1, {1, 1}, "p"}, [](const NodeCall& node) {
    const double p = node.real("p", 2);
    return like_input(node,
                      pow(sum(pow(abs(widened(node.tensor(0))), p), over_positions(node)), 1 / p));
  });
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
