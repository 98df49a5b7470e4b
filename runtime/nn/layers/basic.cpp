#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "nn/layers/parts.hpp"

namespace tegula::nn {

std::vector<Tensor> Sequential::process_all(std::vector<Tensor> inputs) const {
  for (const AnyModel& layer : layers) inputs = layer.forward(std::move(inputs));
  return inputs;
}

void WeightedLayer::declare(Members& members) {
  members.add("weight", weight);
  members.add("bias", bias);
}

Linear::Linear(Index inputs, Index outputs, LinearOptions options) {
  require_affine("Linear", inputs, outputs, options.dtype);
  draw_affine(*this, {outputs, inputs}, inputs, outputs, options);
}

Tensor Linear::process(Tensor x) const {
  require_width("Linear", x, weight.shape()[1]);
  Tensor matrix = read(weight);
  return affine(std::move(x), std::move(matrix), read(bias));
}

Tensor Flatten::process(Tensor x) const {
  const auto from_start = [&x](Index axis) { return axis < 0 ? axis + x.ndim() : axis; };
  const Index first = from_start(options_.start_axis);
  const Index last = from_start(options_.end_axis);
  if (first < 0 || first > last || last >= x.ndim()) {
    refuse("Flatten: the shape {} has no axes {} to {}", to_string(x.shape()), options_.start_axis,
           options_.end_axis);
  }
  if (first == last) return x;
  Shape shape = x.shape();
  const Index joined = element_count({shape.begin() + first, shape.begin() + last + 1});
  *shape.erase(shape.begin() + first, shape.begin() + last) = joined;
  return reshape(std::move(x), shape);
}

ReLU::ReLU() : Activation(relu) {}
GELU::GELU() : Activation([](Tensor x) { return gelu(std::move(x)); }) {}
Sigmoid::Sigmoid() : Activation(sigmoid) {}
Tanh::Tanh() : Activation(tegula::tanh) {}

Softmax::Softmax(Index axis)
    : Activation([axis](Tensor x) { return softmax(std::move(x), {axis}); }) {}

LogSoftmax::LogSoftmax(Index axis)
    : Activation([axis](Tensor x) { return log_softmax(std::move(x), {axis}); }) {}

}  // namespace tegula::nn
