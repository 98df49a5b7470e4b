#include "nn/layers/parts.hpp"

#include <cmath>

#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/indexing.hpp>
#include <tegula/products.hpp>

#include "base/fail.hpp"

namespace tegula::nn {

Parameter uniform_parameter(const Shape& shape, double bound, DType dtype) {
  return Parameter([=](std::optional<std::uint64_t> seed) {
    return uniform(shape, {.seed = seed, .low = -bound, .high = bound, .dtype = dtype});
  });
}

Parameter constant_parameter(const Shape& shape, Scalar value, DType dtype,
                             ParameterOptions options) {
  return Parameter(
      [=](std::optional<std::uint64_t> /*seed*/) { return full(shape, value, {dtype}); }, options);
}

void draw_affine(WeightedLayer& layer, const Shape& weight, Index fan_in, Index outputs,
                 LinearOptions options) {
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  layer.weight = uniform_parameter(weight, bound, options.dtype);
  if (options.bias) layer.bias = uniform_parameter({outputs}, bound, options.dtype);
}

Tensor affine(Tensor x, Tensor weight, Tensor bias) {
  Tensor product = matmul(std::move(x), std::move(weight).T());
  return bias.has_value() ? std::move(product) + std::move(bias) : product;
}

Tensor part_of(Tensor x, Index axis, Index index, Index length) {
  std::vector<Slice> slices(static_cast<std::size_t>(axis < 0 ? axis + x.ndim() : axis));
  slices.push_back({index * length, (index + 1) * length});
  return slice(std::move(x), slices);
}

Index at_least(std::string_view layer, std::string_view what, Index value, Index least) {
  if (value < least) refuse("{}: {} must be at least {}, not {}", layer, what, least, value);
  return value;
}

double probability(std::string_view layer, double p) {
  if (!(p >= 0 && p <= 1)) refuse("{}: the dropout must be from 0 to 1, not {}", layer, p);
  return p;
}

DType floating(std::string_view layer, DType dtype) {
  if (!is_floating(dtype)) refuse("{}: the type must be floating, not {}", layer, name_of(dtype));
  return dtype;
}

void require_affine(std::string_view layer, Index inputs, Index outputs, DType dtype) {
  at_least(layer, "the number of inputs", inputs);
  at_least(layer, "the number of outputs", outputs);
  floating(layer, dtype);
}

void require_width(std::string_view layer, const Tensor& x, Index width) {
  if (x.ndim() > 0 && x.shape(-1) == width) return;
  refuse("{}: the input has the shape {}, but its last axis must have the length {}", layer,
         to_string(x.shape()), width);
}

}  // namespace tegula::nn
