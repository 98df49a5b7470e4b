#include <tegula/attention.hpp>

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
