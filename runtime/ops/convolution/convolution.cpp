#include <tegula/convolution.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "graph/build.hpp"
#include "ops/convolution/channels_last.hpp"
#include "ops/convolution/tiling.hpp"
#include "ops/function_table.hpp"
#include "ops/gradient.hpp"
#include "ops/promotion.hpp"
#include "ops/term.hpp"

namespace tegula {
namespace {

/// By role. One is absent.
using Factors = std::array<Tensor, 3>;

/// A task needs all taps of a filter, and small weights are not worth a task for each tile.
Shape working_tile(const Grid& weight) {
  Shape tile = weight.shape();
  if (weight.elements() > tile_sizes().usual) std::copy_n(weight.tile().begin(), 2, tile.begin());
  return tile;
}

/// The absent one of the three tensors, in `grid`. Each is the gradient of one sum of products of
/// all three, so this step is also its own derivative, of any order.
Tensor missing_factor(Factors factors, Tensor bias, const ConvolutionAttributes& how, Grid grid) {
  auto& [x, weight, y] = factors;
  const Call call("convolution_factor", x, weight, y, bias, packed(how));
  if (how.result == ConvolutionRole::weight) {
    grid = {grid.shape(), working_tile(grid)};
    y = cut_like(std::move(y), grid_of(x), 1);
  } else {
    Tensor& images = x.has_value() ? x : y;
    images = cut_like(std::move(images), grid, 1);
    const Shape tile = working_tile(grid_of(weight));
    weight = retile(std::move(weight), tile);
  }
  std::vector<Tensor> operands;
  for (Tensor& factor : factors) {
    if (factor.has_value()) operands.push_back(std::move(factor));
  }
  if (bias.has_value()) operands.push_back(retile(std::move(bias), {grid.tile()[1]}));
  Step step{&convolution_op(), operands[0].dtype(), std::move(grid), {packed(how)}};
  return call.returns(make_node(std::move(step), std::move(operands)));
}

void factor_gradient(Backward& step) {
  auto how = unpack<ConvolutionAttributes>(step.plain<Words>(4));
  const auto made = static_cast<std::size_t>(how.result);
  for (std::size_t role = 0; role < 3; ++role) {
    if (!step.wants(role)) continue;
    const std::size_t third = 3 - made - role;
    Factors factors;
    factors[made] = step.gradient();
    factors[third] = step.tensor(third);
    how.result = static_cast<ConvolutionRole>(role);
    step.give(role, missing_factor(std::move(factors), {}, how, step.grid(role)));
  }
  if (!step.wants(3)) return;
  std::vector<Index> axes{0, 2, 3};
  axes.resize(step.shape(0).size() - 1);
  step.give(3, sum(step.gradient(), {.axis = axes}));
}

const Gradient factor_rule{"convolution_factor", {{1, 2}, {0, 2}, {0, 1}, {}}, factor_gradient};

void check_channels(std::string_view name, Index axes, const Tensor& x, const Tensor& weight,
                    const Tensor& bias, Index groups) {
  if (weight.ndim() != axes + 2 || weight.size() == 0) {
    refuse("{}: the weight must be (out channels, in channels / groups, {}), not of shape {}", name,
           axes == 1 ? "length" : "height, width", to_string(weight.shape()));
  }
  if (groups < 1 || weight.shape(0) % groups != 0) {
    refuse("{}: groups must be positive and divide the {} filters of weight {}, but is {}", name,
           weight.shape(0), to_string(weight.shape()), groups);
  }
  if (x.shape(-axes - 1) != groups * weight.shape(1)) {
    refuse("{}: the input of shape {} has {} channels, but weight {} with groups={} takes {}", name,
           to_string(x.shape()), x.shape(-axes - 1), to_string(weight.shape()), groups,
           groups * weight.shape(1));
  }
  if (bias.has_value() && bias.shape() != Shape{weight.shape(0)}) {
    refuse("{}: weight {} needs a bias of shape {}, not {}", name, to_string(weight.shape()),
           to_string(Shape{weight.shape(0)}), to_string(bias.shape()));
  }
}

Tensor convolve(std::string_view name, Index axes, Tensor x, Tensor weight, Tensor bias,
                const ConvolutionOptions& options) {
  const Call call(name, x, weight, bias, options.stride, options.padding, options.dilation,
                  options.groups);
  require_spatial_axes(name, x, axes);
  TypeMeeting types(name);
  types.with(x.dtype()).with(weight.dtype());
  if (bias.has_value()) types.with(bias.dtype());
  const DType dtype = floating_type(types.result());
  check_channels(name, axes, x, weight, bias, options.groups);
  const Shape kernel_size(weight.shape().begin() + 2, weight.shape().end());
  const WindowArguments window{
      name, axes, kernel_size, options.stride, options.padding, options.dilation};
  const ConvolutionAttributes how{ConvolutionRole::output, slides_of(window), options.groups};
  Shape shape = slid_shape(window, how.slides, x.shape());
  const bool is_batch = x.ndim() == axes + 2;
  if (!is_batch) {
    x = expand_dims(std::move(x), {0});
    shape.insert(shape.begin(), 1);
  }
  shape[1] = weight.shape(0);
  const DType wide = working_type(dtype);
  x = astype(std::move(x), wide);
  weight = astype(std::move(weight), wide);
  if (bias.has_value()) bias = astype(std::move(bias), wide);
  Tensor y = convolve_channels_last(x, weight, bias, how.slides, how.groups, shape);
  if (!y.has_value()) {
    Grid grid = slid_grid(grid_of(x), shape, shape[1]);
    x = cut_like(std::move(x), grid, 1);
    y = missing_factor({std::move(x), std::move(weight), Tensor()}, std::move(bias), how,
                       std::move(grid));
  }
  if (!is_batch) y = squeeze(std::move(y), {.axis = 0});
  return call.returns(astype(std::move(y), dtype));
}

template <auto Convolve>
Tensor convolve_in_job(Tensor x, Tensor weight, std::optional<Tensor> bias, Shape stride,
                       Shape padding, Shape dilation, Index groups) {
  return Convolve(std::move(x), std::move(weight), or_absent(std::move(bias)),
                  {std::move(stride), std::move(padding), std::move(dilation), groups});
}

void list_functions(FunctionList& list) {
  list.add("conv1d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
           "Slides filters of (out channels, in channels / groups, length) over `x` of (batch, "
           "channels, length).",
           {"conv1d(x, reshape(y[:, :4], [2, 5, 2]), padding=3)",
            "conv1d(t, reshape(x[:4, :4], [4, 2, 2]), v[:4], stride=2, dilation=2, groups=2)"},
           convolve_in_job<conv1d>);
  list.add("conv2d(x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1)",
           "Slides filters of (out channels, in channels / groups, height, width) over `x` of "
           "(batch, channels, height, width). Each setting is one number or two.",
           {"conv2d(t, reshape(x[:4, :6], [2, 3, 2, 2]), v[:2], stride=[2, 1], padding=[1, 0])"},
           convolve_in_job<conv2d>);
}

const Family family{"Convolution", list_functions};

}  // namespace

Tensor conv1d(Tensor x, Tensor weight, Tensor bias, const ConvolutionOptions& options) {
  return convolve("conv1d", 1, std::move(x), std::move(weight), std::move(bias), options);
}

Tensor conv2d(Tensor x, Tensor weight, Tensor bias, const ConvolutionOptions& options) {
  return convolve("conv2d", 2, std::move(x), std::move(weight), std::move(bias), options);
}

}  // namespace tegula
