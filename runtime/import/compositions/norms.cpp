#include "import/compositions/norms.hpp"

#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/widening.hpp"
#include "import/compositions/windows.hpp"
#include "ops/layout.hpp"
#include "ops/promotion.hpp"

namespace tegula::import {

Tensor standardise(Tensor x, const std::vector<Index>& axes, double eps) {
  const DType dtype = floating_type(x.dtype());
  x = widened(std::move(x));
  Tensor scale = reciprocal(sqrt(var(x, {.axis = axes, .keepdims = true}) + eps));
  return astype((x - mean(x, {axes, true})) * std::move(scale), dtype);
}

Tensor group_norm(Tensor x, Index groups, Tensor weight, Tensor bias, double eps) {
  require_elements("group norm", x, 2);
  const Index channels = x.shape(1);
  const auto fits = [channels](const Tensor& v) {
    return !v.has_value() || v.shape() == Shape{channels};
  };
  if (groups < 1 || channels % groups != 0 || !fits(weight) || !fits(bias)) {
    refuse(
        "group norm: {} groups must divide the channels of shape {}, and a weight or bias needs an "
        "element for each channel",
        groups, to_string(x.shape()));
  }
  const DType dtype = floating_type(x.dtype());
  const Index ndim = x.ndim();
  x = widened(std::move(x));
  // The groups' moments come from their channels', so that `x` keeps its cuts.
  const std::vector<Index> positions = axes_between(2, ndim);
  const Shape grouped{x.shape(0), groups, channels / groups};
  Shape per_channel{x.shape(0), channels};
  per_channel.resize(ndim, 1);
  const auto for_channels = [&](Tensor of_groups) {
    return reshape(broadcast_to(std::move(of_groups), grouped), per_channel);
  };
  const Tensor means = reshape(mean(x, {positions}), grouped);
  const Tensor centre = mean(means, {2, true});
  Tensor variance = mean(reshape(var(x, {positions}), grouped) + square(means - centre), {2, true});
  Tensor scale = for_channels(reciprocal(sqrt(std::move(variance) + eps)));
  if (weight.has_value()) scale *= along_axis(std::move(weight), 1, ndim);
  x = (std::move(x) - for_channels(centre)) * std::move(scale);
  if (bias.has_value()) x += along_axis(std::move(bias), 1, ndim);
  return astype(std::move(x), dtype);
}

Tensor instance_norm(Tensor x, Tensor weight, Tensor bias, double eps) {
  require_elements("instance norm", x, 2);
  const Index groups = std::max<Index>(1, x.shape(1));
  return group_norm(std::move(x), groups, std::move(weight), std::move(bias), eps);
}

Tensor local_response_norm(Tensor x, Index size, double alpha, double beta, double bias) {
  require_elements("local response norm", x, 2);
  if (size < 1) refuse("local response norm: the size must be positive, not {}", size);
  const DType dtype = floating_type(x.dtype());
  const Shape shape = x.shape();
  x = widened(std::move(x));
  // The channels are pooled as the rows of an image.
  const Shape image{shape[0], 1, shape[1], element_count({shape.begin() + 2, shape.end()})};
  const Window window{.size = {size, 1}, .margins = {{(size - 1) / 2, size / 2}, {}}};
  Tensor energy = reshape(average_pool(reshape(square(x), image), window, true), shape);
  return astype(std::move(x) * exp(log(std::move(energy) * alpha + bias) * -beta), dtype);
}

}  // namespace tegula::import
