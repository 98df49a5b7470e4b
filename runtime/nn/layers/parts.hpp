#pragma once

#include <optional>
#include <string_view>

#include <tegula/layers.hpp>

// What several layers are made of.

namespace tegula::nn {

/// Uniform between `-bound` and `bound`.
Parameter uniform_parameter(const Shape& shape, double bound, DType dtype);
Parameter constant_parameter(const Shape& shape, Scalar value, DType dtype,
                             ParameterOptions options = {});
/// PyTorch's default for a layer each of whose outputs sums `fan_in` inputs.
void draw_affine(WeightedLayer& layer, const Shape& weight, Index fan_in, Index outputs,
                 LinearOptions options);

/// `x @ weight.T + bias`, where the bias may have no value.
Tensor affine(Tensor x, Tensor weight, Tensor bias);
/// The `index`th run of `length` elements along an axis.
Tensor part_of(Tensor x, Index axis, Index index, Index length);

/// These refuse in the layer's name, and the first three give their argument back.
Index at_least(std::string_view layer, std::string_view what, Index value, Index least = 1);
double probability(std::string_view layer, double p);
DType floating(std::string_view layer, DType dtype);
void require_affine(std::string_view layer, Index inputs, Index outputs, DType dtype);
void require_width(std::string_view layer, const Tensor& x, Index width);

}  // namespace tegula::nn
