// Resizing and cropping, and moving between channels and pixels.

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "import/compositions/blocks.hpp"
#include "import/compositions/resize.hpp"
#include "import/coreml/ops/settings.hpp"
#include "ops/layout.hpp"

namespace tegula::import::coreml {
namespace {

/// Where `count` samples of an axis of `length` elements lie.
struct Spacing {
  double start;
  double step;
};
using Sampler = Spacing (*)(double length, double count);

Spacing from_origin(double length, double count) { return {0, length / count}; }
Spacing cell_centres(double length, double count) { return {length / count / 2, length / count}; }
Spacing half_pixel(double length, double count) {
  return {length / count / 2 - 0.5, length / count};
}
Spacing strict_corners(double length, double count) {
  return {0, count > 1 ? (length - 1) / (count - 1) : 0};
}
Spacing corners(double length, double count) {
  return count > 1 ? strict_corners(length, count) : Spacing{(length - 1) / 2, 0};
}
Spacing offset_corners(double length, double count) {
  return cell_centres(std::max(1.0, length - 1), count);
}

/// Gives the last axes of `x` these lengths. The nearest element is the one below a position.
Tensor resized(const Tensor& x, const Shape& lengths, Interpolation mode, Sampler sampler) {
  require_elements("resize", x, std::ssize(lengths));
  std::vector<Sampling> samplings;
  Index axis = x.ndim() - std::ssize(lengths);
  for (const Index count : lengths) {
    const Spacing spacing = sampler(static_cast<double>(x.shape(axis)), static_cast<double>(count));
    samplings.push_back({axis++, count, spacing.start, spacing.step});
  }
  return resize(x, samplings, {mode});
}

Index scaled_length(const NodeCall& node, Index axis, const char* key) {
  const double factor = node.real(key, 1);
  // As coremltools computes it: in float32, where 10 × 0.7 is not short of 7.
  const auto length = static_cast<float>(factor * static_cast<double>(node.tensor(0).shape(axis)));
  if (!(length >= 1 && length < 0x1p31F)) refuse("'{}' cannot be {}", key, factor);
  return static_cast<Index>(length);
}

Tensor upsampled(const NodeCall& node, Interpolation mode, Sampler sampler) {
  const Shape lengths{scaled_length(node, -2, "scale_factor_height"),
                      scaled_length(node, -1, "scale_factor_width")};
  return resized(node.tensor(0), lengths, mode, sampler);
}

Tensor upsample_bilinear_op(const NodeCall& node) {
  if (node.flag("align_corners", true))
    return upsampled(node, Interpolation::linear, strict_corners);
  return upsampled(node, Interpolation::linear,
                   node.flag("half_pixel_centers", true) ? half_pixel : from_origin);
}

Sampler linear_sampler(const NodeCall& node) {
  constexpr Choices<Sampler, 5> modes{{{"DEFAULT", from_origin},
                                       {"STRICT_ALIGN_CORNERS", strict_corners},
                                       {"ALIGN_CORNERS", corners},
                                       {"OFFSET_CORNERS", offset_corners},
                                       {"UNALIGN_CORNERS", half_pixel}}};
  return chosen(node, "sampling_mode", modes);
}

Shape target_size(const NodeCall& node) {
  return {node.integer("target_size_height", 1), node.integer("target_size_width", 1)};
}

Tensor resize_op(const NodeCall& node) {
  constexpr Choices<Interpolation, 2> modes{
      {{"LINEAR", Interpolation::linear}, {"NEAREST_NEIGHBOR", Interpolation::nearest}}};
  constexpr Choices<Sampler, 2> nearest_samplers{
      {{"DEFAULT", cell_centres}, {"UNALIGN_CORNERS", cell_centres}}};
  const Tensor x = node.tensor(0);
  const Shape shape = node.integers("shape");
  const Index count = node.integer("resized_dims");
  if (count < 0 || count > std::min(std::ssize(shape), x.ndim())) {
    refuse("{} axes of shape {} cannot take the lengths {}", count, to_string(x.shape()),
           to_string(shape));
  }
  Shape lengths(shape.end() - count, shape.end());
  std::transform(lengths.begin(), lengths.end(), x.shape().end() - count, lengths.begin(),
                 [](Index wanted, Index own) { return wanted == 0 ? own : wanted; });
  const Interpolation mode = chosen(node, "interpolation_mode", modes);
  return resized(x, lengths, mode,
                 mode == Interpolation::linear ? linear_sampler(node)
                                               : chosen(node, "sampling_mode", nearest_samplers));
}

Tensor crop_op(const NodeCall& node) {
  std::vector<Margin> margins;
  for (const char* key : {"crop_height", "crop_width"}) {
    const Shape cut = node.integers(key);
    if (cut.size() != 2 || std::ranges::min(cut) < 0)
      refuse("'{}' cannot be {}", key, to_string(cut));
    margins.push_back({-cut[0], -cut[1]});
  }
  return pad(node.tensor(0), margins);
}

void add_shuffle(OpList& ops, std::string_view name, int since, const char* key,
                 Tensor (*shuffle)(Tensor, Index, bool), bool channels_first) {
  ops.add({name, since, one_operand, key}, [=](const NodeCall& node) {
    return shuffle(node.tensor(0), node.integer(key), channels_first);
  });
}

void list_ops(OpList& ops) {
  ops.add({"crop", 15, one_operand, "crop_height crop_width"}, crop_op);
  add_shuffle(ops, "depth_to_space", 15, "block_size", depth_to_space, false);
  add_shuffle(ops, "space_to_depth", 15, "block_size", space_to_depth, false);
  add_shuffle(ops, "pixel_shuffle", 15, "upscale_factor", depth_to_space, true);
  add_shuffle(ops, "pixel_unshuffle", 16, "downscale_factor", space_to_depth, true);
  ops.add({"resize", 17, one_operand, "shape resized_dims interpolation_mode sampling_mode",
           "nearest neighbours are sampled at cells' centres"},
          resize_op);
  ops.add(
      {"resize_bilinear", 15, one_operand, "target_size_height target_size_width sampling_mode"},
      [](const NodeCall& node) {
        return resized(node.tensor(0), target_size(node), Interpolation::linear,
                       linear_sampler(node));
      });
  ops.add({"resize_nearest_neighbor", 15, one_operand, "target_size_height target_size_width"},
          [](const NodeCall& node) {
            return resized(node.tensor(0), target_size(node), Interpolation::nearest, cell_centres);
          });
  ops.add({"upsample_bilinear", 15, one_operand,
           "scale_factor_height scale_factor_width align_corners half_pixel_centers"},
          upsample_bilinear_op);
  ops.add(
      {"upsample_nearest_neighbor", 15, one_operand, "scale_factor_height scale_factor_width"},
      [](const NodeCall& node) { return upsampled(node, Interpolation::nearest, from_origin); });
}

const OpFamily family{"coreml", list_ops};

}  // namespace
}  // namespace tegula::import::coreml
