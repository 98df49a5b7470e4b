#include <tegula/convolution.hpp>

#include "base/fail.hpp"
#include "nn/layers/parts.hpp"

namespace tegula::nn {
namespace {

/// One length for each of the layer's spatial axes.
std::vector<Index> per_axis(std::string_view layer, std::string_view what, const Lengths& lengths,
                            std::size_t axes, Index least = 1) {
  std::vector<Index> values = lengths.values;
  if (values.size() == 1) values.resize(axes, lengths.values.front());
  if (values.size() != axes) {
    refuse("{}: {} {} does not suit {} spatial axes", layer, what, to_string(values), axes);
  }
  for (const Index value : values) at_least(layer, what, value, least);
  return values;
}

void draw_convolution(std::string_view name, WeightedLayer& layer, Index inputs, Index outputs,
                      const Lengths& kernel, const ConvLayerOptions& options, std::size_t axes) {
  require_affine(name, inputs, outputs, options.dtype);
  per_axis(name, "the stride", options.stride, axes);
  per_axis(name, "the padding", options.padding, axes, 0);
  per_axis(name, "the dilation", options.dilation, axes);
  const Index groups = at_least(name, "the number of groups", options.groups);
  if (inputs % groups != 0 || outputs % groups != 0) {
    refuse("{}: {} groups do not divide both {} input and {} output channels", name, groups, inputs,
           outputs);
  }
  Shape shape = per_axis(name, "the kernel", kernel, axes);
  shape.insert(shape.begin(), {outputs, inputs / groups});
  draw_affine(layer, shape, element_count(shape) / outputs, outputs, {options.bias, options.dtype});
}

ConvolutionOptions for_op(const ConvLayerOptions& options) {
  return {options.stride.values, options.padding.values, options.dilation.values, options.groups};
}

template <class Options>
std::function<Tensor(Tensor)> pooling(
    std::string_view name, Tensor (*pool)(Tensor, const std::vector<Index>&, const Options&),
    const Lengths& kernel, const PoolLayerOptions& options, std::size_t axes) {
  const std::vector<Index> size = per_axis(name, "the kernel", kernel, axes);
  const Lengths& stride = options.stride.values.empty() ? kernel : options.stride;
  const Options settings{.stride = per_axis(name, "the stride", stride, axes),
                         .padding = per_axis(name, "the padding", options.padding, axes, 0),
                         .ceil_mode = options.ceil_mode};
  return [=](Tensor x) { return pool(std::move(x), size, settings); };
}

}  // namespace

Conv1d::Conv1d(Index inputs, Index outputs, const Lengths& kernel, ConvLayerOptions options)
    : options_(std::move(options)) {
  draw_convolution("Conv1d", *this, inputs, outputs, kernel, options_, 1);
}

Tensor Conv1d::process(Tensor x) const {
  Tensor filters = read(weight);
  return conv1d(std::move(x), std::move(filters), read(bias), for_op(options_));
}

Conv2d::Conv2d(Index inputs, Index outputs, const Lengths& kernel, ConvLayerOptions options)
    : options_(std::move(options)) {
  draw_convolution("Conv2d", *this, inputs, outputs, kernel, options_, 2);
}

Tensor Conv2d::process(Tensor x) const {
  Tensor filters = read(weight);
  return conv2d(std::move(x), std::move(filters), read(bias), for_op(options_));
}

MaxPool1d::MaxPool1d(const Lengths& kernel, const PoolLayerOptions& options)
    : Activation(pooling("MaxPool1d", max_pool1d, kernel, options, 1)) {}

MaxPool2d::MaxPool2d(const Lengths& kernel, const PoolLayerOptions& options)
    : Activation(pooling("MaxPool2d", max_pool2d, kernel, options, 2)) {}

AvgPool1d::AvgPool1d(const Lengths& kernel, const PoolLayerOptions& options)
    : Activation(pooling("AvgPool1d", avg_pool1d, kernel, options, 1)) {}

AvgPool2d::AvgPool2d(const Lengths& kernel, const PoolLayerOptions& options)
    : Activation(pooling("AvgPool2d", avg_pool2d, kernel, options, 2)) {}

}  // namespace tegula::nn
