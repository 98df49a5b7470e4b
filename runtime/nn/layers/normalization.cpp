#include <tegula/attention.hpp>
#include <tegula/convolution.hpp>
#include <tegula/elementwise.hpp>

#include "nn/layers/parts.hpp"

namespace tegula::nn {
namespace {

Shape normalized_shape(std::string_view layer, const Lengths& lengths, DType dtype) {
  floating(layer, dtype);
  at_least(layer, "the number of axes", std::ssize(lengths.values));
  for (const Index length : lengths.values) at_least(layer, "a length", length);
  return lengths.values;
}

}  // namespace

BatchNorm::BatchNorm(Index channels, BatchNormLayerOptions options) : options_(options) {
  const Shape shape{at_least("BatchNorm", "the number of channels", channels)};
  const DType dtype = floating("BatchNorm", options.dtype);
  if (options.affine) {
    weight = constant_parameter(shape, 1, dtype);
    bias = constant_parameter(shape, 0, dtype);
  }
  running_mean = constant_parameter(shape, 0, dtype, {.trains = false});
  running_var = constant_parameter(shape, 1, dtype, {.trains = false});
  num_batches_tracked = constant_parameter({}, 0, DType::int64, {.trains = false});
}

void BatchNorm::declare(Members& members) {
  WeightedLayer::declare(members);
  members.add("running_mean", running_mean);
  members.add("running_var", running_var);
  members.add("num_batches_tracked", num_batches_tracked);
}

Tensor BatchNorm::process(Tensor x) const {
  const BatchNormOptions settings{.momentum = options_.momentum, .eps = options_.eps};
  const Tensor scale = read(weight);
  const Tensor shift = read(bias);
  const Tensor means = read(running_mean);
  const Tensor variances = read(running_var);
  if (!is_training()) return batch_norm(std::move(x), means, variances, scale, shift, settings);
  BatchNormResult result =
      batch_norm_training(std::move(x), means, variances, scale, shift, settings);
  graph().write(running_mean, std::move(result.running_mean));
  graph().write(running_var, std::move(result.running_var));
  graph().write(num_batches_tracked, read(num_batches_tracked) + 1);
  return std::move(result.output);
}

LayerNorm::LayerNorm(const Lengths& shape, LayerNormLayerOptions options)
    : shape_(normalized_shape("LayerNorm", shape, options.dtype)), eps_(options.eps) {
  if (options.affine) weight = constant_parameter(shape_, 1, options.dtype);
  if (options.affine && options.bias) bias = constant_parameter(shape_, 0, options.dtype);
}

Tensor LayerNorm::process(Tensor x) const {
  Tensor scale = read(weight);
  return layer_norm(std::move(x), shape_, std::move(scale), read(bias), {eps_});
}

RMSNorm::RMSNorm(const Lengths& shape, RMSNormLayerOptions options)
    : shape_(normalized_shape("RMSNorm", shape, options.dtype)), eps_(options.eps) {
  if (options.affine) weight = constant_parameter(shape_, 1, options.dtype);
}

Tensor RMSNorm::process(Tensor x) const {
  return rms_norm(std::move(x), shape_, read(weight), {eps_});
}

}  // namespace tegula::nn
