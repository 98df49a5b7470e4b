#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/channels_last/each_channel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/cpu/convolution/channels_last/blocks-inl.hpp"

// Depthwise convolution and pooling, in which no channel meets another.

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

enum class Combining : std::uint8_t { weigh, sum, max };

template <Combining How, Index Rows = block_positions, Index Vectors = 2>
HWY_INLINE void combine_block(const float* const* starts, const TapRuns& runs, const float* weights,
                              Index first, Index second, Index rows, const Destination& to) {
  SumBlock<Rows, Vectors> block;
  block.start(to.bias, second);
  if constexpr (How == Combining::max) {
    TEGULA_FOR_EACH_SUM(i, j) block.sums[i][j] = splat(-Bounds::none);
  }
  for (Index run = 0; run < runs.count; ++run, starts += runs.pitch) {
    TEGULA_FOR_EACH_SUM(i, j) {
      const Index channel = first + j * second;
      const Channels value = load_channels(starts[i] + channel);
      Channels& sum = block.sums[i][j];
      if constexpr (How == Combining::weigh) {
        sum = hn::MulAdd(value, load_channels(weights + run * to.stride + channel), sum);
      } else if constexpr (How == Combining::sum) {
        sum += value;
      } else {
        sum = hn::IfThenElse(hn::Or(value > sum, hn::IsNaN(value)), value, sum);
      }
    }
  }
  block.deliver(to, rows, second);
}

template <Combining How>
void combine(const TapRuns& runs, const float* weights, const Destination& to) {
  const Index channels = to.stride;
  for (Index position = 0; position < runs.positions; position += block_positions) {
    for (Index next = 0; next < channels; next += 2 * channel_lanes) {
      const Index first = vector_start(next, channels);
      combine_block<How>(runs.starts + position, runs, weights, first,
                         vector_start(next + channel_lanes, channels) - first,
                         runs.positions - position, to.at(position, first));
    }
  }
}

void weigh_each_channel(const TapRuns& runs, const float* weights, const Destination& to) {
  combine<Combining::weigh>(runs, weights, to);
}

void pool_each_channel(const TapRuns& runs, Pooling how, const Destination& to) {
  (how == Pooling::max ? combine<Combining::max> : combine<Combining::sum>)(runs, nullptr, to);
}

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {

HWY_EXPORT(weigh_each_channel);
HWY_EXPORT(pool_each_channel);

void weigh_channels(const TapRuns& runs, const float* weights, const Destination& to) {
  HWY_DYNAMIC_DISPATCH(weigh_each_channel)(runs, weights, to);
}

void pool_channels(const TapRuns& runs, Pooling how, const Destination& to) {
  HWY_DYNAMIC_DISPATCH(pool_each_channel)(runs, how, to);
}

}  // namespace tegula
#endif
