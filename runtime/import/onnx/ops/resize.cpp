#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "import/compositions/resize.hpp"
#include "import/onnx/ops/reading.hpp"

namespace tegula::import::onnx {
namespace {

/// What happens to one axis.
struct Stretch {
  Index axis;
  Index from;
  Index to = 0;
  double scale = 1;
};

enum class Transform : std::uint8_t {
  half_pixel,
  symmetric,
  pytorch,
  corners,
  asymmetric,
  for_nearest,
  crop
};

void scale_by(Stretch& stretch, double scale) {
  const double exact = static_cast<double>(stretch.from) * scale;
  if (!(scale > 0 && exact < 0x1p59))
    refuse("an axis of length {} cannot be scaled by {}", stretch.from, scale);
  // In float32, as the scale is, ten times 0.7 is 7.
  stretch.to = static_cast<Index>(exact < 0x1p20 ? static_cast<float>(exact) : exact);
  stretch.scale = scale;
}

void size_to(std::vector<Stretch>& stretches, const Shape& sizes, std::size_t policy) {
  require_count("sizes", sizes.size(), stretches.size());
  element_count(sizes);  // Refuses negative or absurd ones.
  std::vector<double> scales;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    Stretch& stretch = stretches[i];
    stretch.to = sizes[i];
    if (stretch.from > 0)
      stretch.scale = static_cast<double>(stretch.to) / static_cast<double>(stretch.from);
    scales.push_back(stretch.scale);
  }
  if (policy == 0) return;
  const auto [least, most] = std::minmax_element(scales.begin(), scales.end());
  for (Stretch& stretch : stretches) {
    stretch.scale = policy == 1 ? *least : *most;
    stretch.to = std::llround(std::min(stretch.scale * static_cast<double>(stretch.from), 0x1p60));
  }
}

std::vector<Stretch> stretches_of(const NodeCall& node, Key scales_key) {
  const Tensor x = node.tensor(0);
  std::vector<Stretch> stretches;
  for (const Index axis : axes_in(node, "axes", x)) stretches.push_back({axis, x.shape(axis)});
  if (const Shape sizes = node.integers(3, {}); !sizes.empty()) {
    size_to(stretches, sizes,
            choice(node, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}));
    return stretches;
  }
  const std::vector<double> scales = node.reals(scales_key);
  require_count("scales", scales.size(), stretches.size());
  for (std::size_t i = 0; i < scales.size(); ++i) scale_by(stretches[i], scales[i]);
  return stretches;
}

/// `start` and `end` are the share of the axis that `crop` takes.
Sampling sampling_for(const Stretch& stretch, Transform transform, double start, double end) {
  const auto [axis, from, to, scale] = stretch;
  const auto length = static_cast<double>(from);
  Sampling sampling = half_pixel_sampling(axis, to, scale);
  switch (transform) {
    case Transform::half_pixel:
      return sampling;
    case Transform::symmetric:
      sampling.start += (length - static_cast<double>(to) / scale) / 2;
      return sampling;
    case Transform::pytorch:
      return to > 1 ? sampling : Sampling{axis, to};
    case Transform::corners:
      return corner_sampling(axis, to, from);
    case Transform::asymmetric:
      return {axis, to, 0, 1 / scale};
    case Transform::for_nearest:
      return {axis, to, 0.5 / scale, 1 / scale};
    case Transform::crop:
      break;
  }
  return {axis, to, (to > 1 ? start : (start + end) / 2) * (length - 1),
          corner_sampling(axis, to, from).step * (end - start)};
}

/// ONNX's tests for these opsets align the corner of the fraction, and its runtimes do not.
void refuse_doubtful_corners(const Stretch& stretch) {
  const double exact = static_cast<double>(stretch.from) * stretch.scale;
  if (stretch.to <= 1 || std::abs(exact - static_cast<double>(stretch.to)) < 1e-6 * exact) return;
  refuse(
      "align_corners with scales that give a fractional length, here {:.2f}, is not supported "
      "before opset 18; give sizes, or export at a later opset",
      exact);
}

Tensor resized(const NodeCall& node) {
  const auto transform = static_cast<Transform>(
      choice(node, "coordinate_transformation_mode",
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
              "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"}));
  ResizeOptions options{
      static_cast<Interpolation>(choice(node, "mode", {"nearest", "linear", "cubic"})),
      static_cast<Rounding>(choice(node, "nearest_mode",
                                   {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
      node.real("cubic_coeff_a", -0.75), node.flag("exclude_outside")};
  const std::vector<Stretch> stretches = stretches_of(node, 2);
  const std::size_t count = stretches.size();
  std::vector<double> region(2 * count);
  if (transform == Transform::crop) {
    options.outside = node.real("extrapolation_value", 0);
    region = node.reals(1);
    require_count("roi", region.size(), 2 * count);
  }
  std::vector<Sampling> samplings;
  for (std::size_t i = 0; i < count; ++i) {
    if (transform == Transform::corners && node.version() < 18)
      refuse_doubtful_corners(stretches[i]);
    // An axis that keeps its scale stays as it is, unless it is cropped.
    if (transform != Transform::crop && stretches[i].scale == 1) continue;
    samplings.push_back(sampling_for(stretches[i], transform, region[i], region[count + i]));
    if (node.flag("antialias")) samplings.back().spread = 1 / stretches[i].scale;
  }
  return resize(node.tensor(0), samplings, options);
}

/// Upsample, and Resize in opset 10, which rounds up where it shrinks.
Tensor resized_plainly(const NodeCall& node) {
  Tensor x = node.tensor(0);
  const auto mode = static_cast<Interpolation>(choice(node, "mode", {"nearest", "linear"}));
  for (const Stretch& stretch : stretches_of(node, either(node, "scales", 1))) {
    x = resize(std::move(x), {sampling_for(stretch, Transform::asymmetric, 0, 0)},
               {mode, stretch.scale < 1 ? Rounding::up : Rounding::down});
  }
  return x;
}

void list_ops(OpList& ops) {
  ops.add({"Upsample", 7, {1, 1}, "mode scales"}, resized_plainly);
  ops.add({"Upsample", 9, {2, 2}, "mode"}, resized_plainly);
  ops.add({"Resize", 10, {2, 2}, "mode"}, resized_plainly);
  ops.add({"Resize",
           11,
           {1, 4},
           "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
           "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
           "before opset 18, no `align_corners` with scales that give a fractional length"},
          resized);
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
