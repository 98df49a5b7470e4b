#include "base/sizes.hpp"
#include "kernels/cpu/convolution/channels_last/winograd.hpp"

namespace tegula {
namespace {

/// Takes as many positions at a time as have their inputs in the second-level cache.
TapTableShape table_for(const BandWindows& windows, bool joins_columns = false) {
  constexpr Index cached_bytes = 192 * kibibyte;
  constexpr Index least = 48;
  constexpr Index most = 240;
  const auto fresh = [](const Slide& slide) { return std::min(slide.taps, slide.stride); };
  const Index position_bytes = fresh(windows.rows.slide) * fresh(windows.columns.slide) *
                               windows.channels * Index{sizeof(float)};
  const Index positions = std::clamp(cached_bytes / position_bytes, least, most);
  return {windows, even_blocks(windows.positions(), positions), joins_columns};
}

/// The runs of a few channels, such as an image's colours, would be too short.
TapTableShape table_for(const ConvolveBands& task) {
  const BandWindows& windows = task.windows;
  return table_for(windows, task.groups == 1 && windows.channels < panel_width &&
                                windows.columns.slide.dilation == 1);
}

void for_each_part(const TapTableShape& shape, TapTable table, Interval positions,
                   const Destination& to, const auto& work) {
  for (Index first = positions.start; first < positions.end; first += shape.positions) {
    work(table.runs_of(positions.within({first, first + shape.positions})), to.at(first));
  }
}

/// `to.bias` is the start of the packed filters.
void convolve_directly(const ConvolveBands& task, std::span<const TileBytes> bands,
                       Interval positions, const Destination& to) {
  const TapTableShape shape = table_for(task);
  const Index filters = task.filters / task.groups;
  const Index length = shape.run_length() / task.groups;
  const Index width = PackFilters{.filters = filters}.group_width();
  const auto multiply = [&](const TapRuns& runs, const Destination& part) {
    const float* panels = to.bias + task.groups * width;
    for (Index group = 0; group < task.groups; ++group, panels += width * runs.count * length) {
      Destination own = part.at(0, group * filters);
      own.bias = to.bias + group * width;
      multiply_panels({runs, group * length, length, panels, filters}, own);
    }
  };
  for_each_part(shape, {shape, bands}, positions, to, multiply);
}

void run_convolve(const ConvolveBands& task, const KernelCall& call) {
  const std::size_t weights = is_winograd(task.method) ? 2 : 1;
  const auto& [adds, bounds] = task.epilogue;
  const auto bands = call.inputs.subspan(adds ? weights + 1 : weights);
  const Destination to{call.output<float>(), task.filters, call.input<float>(0),
                       adds ? call.input<float>(weights) : nullptr, bounds};
  const Interval all{0, task.windows.positions()};
  if (task.method == ConvolutionMethod::direct) {
    convolve_directly(task, bands, all, to);
  } else if (task.method == ConvolutionMethod::depthwise) {
    const TapTableShape shape = table_for(task);
    for_each_part(shape, {shape, bands}, all, to,
                  [&](const TapRuns& runs, const Destination& part) {
                    weigh_channels(runs, to.bias + task.filters, part);
                  });
  } else {
    const Index positions = task.windows.positions_per_sample();
    for (const Index sample : convolve_by_winograd(task, bands, call.input<float>(1), to)) {
      convolve_directly(task, bands, {sample * positions, (sample + 1) * positions}, to);
    }
  }
}

void run_pool(const PoolBands& task, const KernelCall& call) {
  const TapTableShape shape = table_for(task.windows);
  for_each_part(
      shape, {shape, call.inputs, task.how == Pooling::max ? -Bounds::none : 0},
      {0, task.windows.positions()}, {call.output<float>(), task.windows.channels},
      [&](const TapRuns& runs, const Destination& part) { pool_channels(runs, task.how, part); });
}

const KernelEntry<ConvolveBands, run_convolve> convolve_entry;
const KernelEntry<PoolBands, run_pool> pool_entry;

}  // namespace

Index scratch_of(const ConvolveBands& task) {
  return std::max(table_for(task).bytes(), is_winograd(task.method) ? winograd_scratch(task) : 0);
}

Index scratch_of(const PoolBands& task) { return table_for(task.windows).bytes(); }

}  // namespace tegula
