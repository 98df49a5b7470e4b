#include "ops/convolution/channels_last.hpp"

#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "graph/build.hpp"
#include "graph/call.hpp"
#include "ops/convolution/band_tiling.hpp"
#include "ops/inference.hpp"

namespace tegula {
namespace {

using Method = ConvolutionMethod;

/// A shard's first layers are its largest by far, and cutting it there would cut it for all others.
constexpr Index most_band_elements = 2 * most_tile_elements;
/// For packed filters, and for all the bands that one task reads.
constexpr Index most_read_elements = 2 * most_band_elements;
/// Bounds a task's table of addresses.
constexpr Index most_taps = 1024;

/// Cuts `shape`, whose channels are first, into bands of at most `samples` samples.
Grid band_grid(const Shape& shape, Index samples) {
  const Index sample_elements = element_count(shape) / shape[0];
  while (samples > 1 && samples * sample_elements > most_band_elements) {
    samples = ceil_div(samples, 2);
  }
  Shape tile = shape;
  tile[0] = samples;
  if (shape.size() == 3) return {shape, tile};
  if (sample_elements > most_band_elements) {
    const Index row_elements = sample_elements / shape[2];
    tile[2] = even_cut(shape[2], std::max<Index>(1, usual_tile_elements / row_elements));
  }
  tile[2] = std::min(tile[2], tile_option().value_or(tile[2]));
  return {shape, tile};
}

/// The cuts of an op's input and result, with their channels first.
struct Banding {
  Grid input;
  Grid output;

  Tensor take(const Tensor& x) const {
    Tensor bands = channels_last(retile(x, input.tile()), input.ndim());
    return cut_like(std::move(bands), output, 1);
  }
};

bool suits(const Tensor& x) {
  return !is_tracked(x) && x.dtype() == DType::float32 && step_of(x).device == DeviceKind::cpu;
}

/// Nothing unless the op can work in bands of a tolerable size.
std::optional<Banding> banding_for(const Tensor& x, const Slides& slides, const Shape& shape) {
  if (!Inference::is_on() || !suits(x) || x.size() == 0) return std::nullopt;
  Banding banding{band_grid(x.shape(), x.tile_shape()[0]), {}};
  banding.output = band_grid(shape, banding.input.tile()[0]);
  const Grid input = as_images(banding.input);
  const Index reach = slides.rows.inputs_of({0, as_images(banding.output).tile()[2]}).size();
  const Index bands = std::min(input.counts()[2], ceil_div(reach, input.tile()[2]) + 1);
  const bool is_tolerable = slides.rows.taps * slides.columns.taps <= most_taps &&
                            banding.output.elements_of(0) <= most_band_elements &&
                            bands * input.elements_of(0) <= most_read_elements;
  return is_tolerable ? std::optional(std::move(banding)) : std::nullopt;
}

/// The cheapest for one sample of `images`, so that no bit depends on the size of the batch.
Method dense_method(PackFilters filters, const Slides& slides, const Shape& images) {
  const auto is_plain = [](const Slide& slide) {
    return slide.taps == 3 && slide.stride == 1 && slide.dilation == 1;
  };
  if (!is_plain(slides.rows) || !is_plain(slides.columns) || filters.groups > 1 ||
      std::min(filters.channels, filters.filters) < panel_width) {
    return Method::direct;
  }
  // In products of one channel and one filter. Fetching a weight is worth a few.
  constexpr double fetching = 4;
  constexpr double transforming = 10;
  const double per_term = 1 + transforming / static_cast<double>(filters.channels) +
                          transforming / static_cast<double>(filters.filters);
  Method best = Method::direct;
  double least =
      static_cast<double>(filters.taps) * (static_cast<double>(images[2] * images[3]) + fetching);
  for (const Method method : {Method::winograd_2, Method::winograd_4}) {
    filters.method = method;
    const Index side = square_side(method);
    const auto squares = static_cast<double>(ceil_div(images[2], side) * ceil_div(images[3], side));
    const double cost =
        static_cast<double>(winograd_terms(method)) * (squares * per_term + fetching);
    if (cost >= least || filters.elements() > most_read_elements) continue;
    least = cost;
    best = method;
  }
  return best;
}

Tensor whole(const Tensor& x) { return retile(x, x.shape()); }

Tensor pack(const PackFilters& layout, std::vector<Tensor> operands) {
  const Shape shape{layout.elements()};
  return make_node({&pack_filters_op(), DType::float32, {shape, shape}, {packed(layout)}},
                   std::move(operands));
}

}  // namespace

Shape with_channels_last(Shape axes) {
  std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  return axes;
}

Grid with_channels_last(const Grid& grid) {
  return {with_channels_last(grid.shape()), with_channels_last(grid.tile())};
}

Tensor channels_last(Tensor x, std::size_t ndim) {
  const auto stretched = [ndim](Shape axes) {
    axes.insert(axes.begin(), ndim - axes.size(), 1);
    return axes;
  };
  Step step{&channels_last_op(), x.dtype(),
            with_channels_last(Grid{stretched(x.shape()), stretched(x.tile_shape())})};
  return make_node(std::move(step), std::move(x));
}

Tensor channels_first(Tensor x) {
  const auto moved = [](Shape axes) {
    std::rotate(axes.begin() + 1, axes.end() - 1, axes.end());
    return axes;
  };
  Step step{&channels_first_op(), x.dtype(), {moved(x.shape()), moved(x.tile_shape())}};
  return make_node(std::move(step), std::move(x));
}

Tensor convolve_channels_last(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              const Slides& slides, Index groups, const Shape& shape) {
  const std::optional<Banding> banding = banding_for(x, slides, shape);
  if (!banding || !suits(weight) || (bias.has_value() && !suits(bias))) return {};
  PackFilters layout{Method::direct, weight.shape(0), weight.shape(1),
                     slides.rows.taps * slides.columns.taps, groups};
  if (layout.channels == 1 && layout.filters == groups && groups >= panel_width) {
    layout.method = Method::depthwise;
    layout.groups = 1;
  } else if (2 * layout.filters < groups * panel_width) {
    return {};  // Most lanes would idle.
  }
  if (layout.elements() > most_read_elements) return {};
  const Method method = layout.method == Method::depthwise
                            ? layout.method
                            : dense_method(layout, slides, as_images(banding->output).shape());
  std::vector<Tensor> plain{whole(weight)};
  if (bias.has_value()) plain.push_back(whole(bias));
  std::vector<Tensor> operands{banding->take(x), pack(layout, plain)};
  if (is_winograd(method)) {
    layout.method = method;
    operands.push_back(pack(layout, {plain[0]}));
  }
  return channels_first(make_node({&band_convolution_op(),
                                   DType::float32,
                                   with_channels_last(banding->output),
                                   {packed(BandConvolution{slides, method, groups})}},
                                  std::move(operands)));
}

Tensor pool_channels_last(const Tensor& x, Pooling how, const Slides& slides, const Shape& shape) {
  const std::optional<Banding> banding = banding_for(x, slides, shape);
  if (!banding || shape[1] < panel_width) return {};
  return channels_first(make_node({&band_pooling_op(),
                                   DType::float32,
                                   with_channels_last(banding->output),
                                   {packed(BandPooling{slides, how})}},
                                  banding->take(x)));
}

}  // namespace tegula
