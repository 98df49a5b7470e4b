#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/channels_last/panels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <array>

#include "base/axes.hpp"
#include "base/sizes.hpp"
#include "kernels/cpu/convolution/channels_last/blocks-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

constexpr Index block_filters = 2 * channel_lanes;
constexpr Index float_bytes = sizeof(float);

/// A *sheaf* is the panels that all positions meet before the next are begun: as many as stay in
/// the nearest cache, or else one block's.
constexpr Index sheaf_bytes = 16 * kibibyte;

/// Weights come from memory, which takes longer than one block's work on them. So each block
/// fetches its share of the next sheaf.
struct Lookahead {
  const char* next;
  Index step;
};

template <Index Rows, Index Vectors>
HWY_NOINLINE void multiply_block(const PanelProduct& product, Index position, Index filter,
                                 const Destination& to, Lookahead& lookahead) {
  const Index length = product.length;
  const Index panel_size = product.runs.count * length * panel_width;
  const Index second = channel_lanes == panel_width ? panel_size : channel_lanes;
  const float* weights = product.panels + filter / panel_width * panel_size + filter % panel_width;
  const float* const* starts = product.runs.starts + position;
  const char* ahead = lookahead.next;
  const Index step = lookahead.step;
  const Index end = product.offset + length;
  SumBlock<Rows, Vectors> block;
  block.start(to.bias, channel_lanes);
  for (Index run = product.runs.count; run > 0; --run, starts += product.runs.pitch) {
    const float* inputs[Rows];
    HWY_UNROLL(6)
    for (Index i = 0; i < Rows; ++i) inputs[i] = starts[i];
    for (Index k = product.offset; k != end; ++k, weights += panel_width, ahead += step) {
      __builtin_prefetch(ahead, 0, 2);
      TEGULA_FOR_EACH_SUM(i, j) {
        block.sums[i][j] =
            hn::MulAdd(splat(inputs[i][k]), load_channels(weights + j * second), block.sums[i][j]);
      }
    }
  }
  lookahead.next = ahead;
  block.deliver(to, product.runs.positions - position, channel_lanes);
}

template <Index Rows>
void multiply_filters(const PanelProduct& product, Index position, Index filter,
                      const Destination& to, Lookahead& lookahead) {
  const Index count = std::min(block_filters, product.filters - filter);
  const auto block = count > channel_lanes ? multiply_block<Rows, 2> : multiply_block<Rows, 1>;
  if (count % channel_lanes == 0) return block(product, position, filter, to, lookahead);
  // Part of a vector passes through arrays that have room for all of it.
  const Index rows = std::min(Rows, product.runs.positions - position);
  std::array<float, Rows * block_filters> addend{};
  std::array<float, Rows * block_filters> output;
  for (Index i = 0; to.addend != nullptr && i < rows; ++i) {
    std::copy_n(to.addend + i * to.stride, count, addend.data() + i * block_filters);
  }
  block(product, position, filter,
        {output.data(), block_filters, to.bias, to.addend == nullptr ? nullptr : addend.data(),
         to.bounds},
        lookahead);
  for (Index i = 0; i < rows; ++i) {
    std::copy_n(output.data() + i * block_filters, count, to.output + i * to.stride);
  }
}

void multiply_sheaves(const PanelProduct& product, const Destination& to) {
  constexpr Index few_positions = 4;
  const Index depth = product.runs.count * product.length;
  const Index positions = product.runs.positions;
  const Index unit = std::max(block_filters, panel_width);
  const Index sheaf = std::max<Index>(1, sheaf_bytes / (depth * unit * float_bytes)) * unit;
  const Index step = ceil_div(block_filters * float_bytes, ceil_div(positions, block_positions));
  for (Index first = 0; first < product.filters; first += sheaf) {
    const Index end = std::min(product.filters, first + sheaf);
    const float* next = product.panels + round_up(end, panel_width) * depth;
    Lookahead lookahead{reinterpret_cast<const char*>(next), step};
    for (Index position = 0; position < positions; position += block_positions) {
      for (Index filter = first; filter < end; filter += block_filters) {
        const Destination own = to.at(position, filter);
        if (positions - position > few_positions) {
          multiply_filters<block_positions>(product, position, filter, own, lookahead);
        } else {
          multiply_filters<few_positions>(product, position, filter, own, lookahead);
        }
      }
    }
  }
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {

HWY_EXPORT(multiply_sheaves);

void multiply_panels(const PanelProduct& product, const Destination& to) {
  HWY_DYNAMIC_DISPATCH(multiply_sheaves)(product, to);
}

}  // namespace tegula
#endif
