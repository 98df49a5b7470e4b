#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/indexing.hpp"
#include "import/compositions/resize.hpp"
#include "import/compositions/widening.hpp"
#include "import/onnx/ops/reading.hpp"

// Sampling on a grid of points, and making such a grid.

namespace tegula::import::onnx {
namespace {

enum class Beyond : std::uint8_t { zeros, border, reflection };

/// Neighbours of the grid's points: their rows in the list of all pixels, and their weights.
struct Tap {
  Tensor rows;
  Tensor weights;
};

Tensor mirrored(const Tensor& places, Index length, bool aligns_corners) {
  const Index period = 2 * (aligns_corners ? length - 1 : length);
  if (period == 0) return places;
  const Tensor phase = places % period;
  return minimum(phase, (aligns_corners ? period : period - 1) - phase);
}

/// Along one axis, for coordinates from -1 to 1.
std::vector<Tap> taps_along(const NodeCall& node, const Tensor& coordinates, Index length) {
  const auto mode = static_cast<Interpolation>(
      node.has("mode")
          ? choice(node, "mode", {"nearest", "linear", "cubic", "nearest", "bilinear", "bicubic"}) %
                3
          : 1);
  const auto beyond =
      static_cast<Beyond>(choice(node, "padding_mode", {"zeros", "border", "reflection"}));
  const bool aligns_corners = node.flag("align_corners");
  const Tensor positions =
      aligns_corners ? (coordinates + 1) / 2 * (length - 1) : ((coordinates + 1) * length - 1) / 2;
  const bool is_nearest = mode == Interpolation::nearest;
  const Tensor base = is_nearest ? round(positions) : floor(positions);
  const auto radius = static_cast<Index>(mode);
  std::vector<Tap> taps;
  for (Index tap = is_nearest ? 0 : 1 - radius; tap <= radius; ++tap) {
    Tensor places = base + tap;
    Tensor weights =
        is_nearest ? ones_like(base) : interpolation_weight(positions - base - tap, {mode});
    if (beyond == Beyond::zeros)
      weights = where((places >= 0) & (places < length), std::move(weights), 0);
    if (beyond == Beyond::reflection) places = mirrored(places, length, aligns_corners);
    taps.push_back(
        {clip(astype(std::move(places), DType::int64), {0, length - 1}), std::move(weights)});
  }
  return taps;
}

Tensor sampled_on_grid(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Tensor grid = widened(node.tensor(1));
  const Index axes = x.ndim() - 2;
  if (axes < 1 || axes > 3 || grid.ndim() != x.ndim() || grid.shape(-1) != axes ||
      grid.shape(0) != x.shape(0) || x.shape(1) == 0) {
    refuse("a grid of shape {} does not fit shape {}, which may have one to three spatial axes",
           to_string(grid.shape()), to_string(x.shape()));
  }
  std::vector<Tap> corners{{along_axis(arange(x.shape(0)), 0, axes + 1), ones({}, {grid.dtype()})}};
  for (Index axis = 2; axis < x.ndim(); ++axis) {
    // The grid names the last axis first.
    const Tensor coordinates = take_known(grid, {x.ndim() - 1 - axis}, {}, -1);
    std::vector<Tap> finer;
    for (const Tap& tap : taps_along(node, coordinates, x.shape(axis))) {
      for (const Tap& corner : corners) {
        finer.push_back({corner.rows * x.shape(axis) + tap.rows, corner.weights * tap.weights});
      }
    }
    corners = std::move(finer);
  }
  const Tensor pixels = reshape(moveaxis(widened(x), {1}, {-1}), {-1, x.shape(1)});
  Tensor result;
  for (const Tap& corner : corners) {
    Tensor share = take_parts(pixels, corner.rows, 0) * expand_dims(corner.weights, {-1});
    result = result.has_value() ? std::move(result) + std::move(share) : std::move(share);
  }
  return like_input(node, moveaxis(std::move(result), {-1}, {1}));
}

Tensor affine_grid(const NodeCall& node) {
  const Tensor theta = node.tensor(0);
  const Shape size = node.integers(1);
  const Index axes = std::ssize(size) - 2;
  if (axes < 1 || theta.shape() != Shape{size[0], axes, axes + 1}) {
    refuse("theta of shape {} does not fit size {}", to_string(theta.shape()), to_string(size));
  }
  std::vector<Tensor> point;
  for (Index axis = axes; axis-- > 0;) {
    const Index length = size[axis + 2];
    const double edge = node.flag("align_corners") ? 1 : 1 - 1 / static_cast<double>(length);
    point.push_back(along_axis(linspace(-edge, edge, length), axis, axes));
  }
  point.push_back(ones({}));
  Tensor points = reshape(stack(broadcast_arrays(std::move(point)), {-1}), {-1, axes + 1});
  Shape shape = size;
  shape.erase(shape.begin() + 1);
  shape.push_back(axes);
  return like_input(node, reshape(matmul(std::move(points), matrix_transpose(theta)), shape));
}

void list_ops(OpList& ops) {
  ops.add({"GridSample", 16, {2, 2}, "align_corners mode padding_mode", "up to three spatial axes"},
          sampled_on_grid);
  ops.add({"AffineGrid", 20, {2, 2}, "align_corners"}, affine_grid);
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
