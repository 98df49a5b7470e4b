// A *block* is a few positions by one or two vectors of channels, and stays in registers.
// Highway includes this once for each target.

#if defined(TEGULA_CHANNELS_LAST_BLOCKS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TEGULA_CHANNELS_LAST_BLOCKS_INL
#undef TEGULA_CHANNELS_LAST_BLOCKS_INL
#else
#define TEGULA_CHANNELS_LAST_BLOCKS_INL
#endif

#include <hwy/highway.h>

#include "kernels/cpu/convolution/channels_last/loops.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using ChannelTag = hn::CappedTag<float, panel_width>;
using Channels = hn::Vec<ChannelTag>;
constexpr Index channel_lanes = hn::MaxLanes(ChannelTag());

HWY_INLINE Channels load_channels(const float* from) { return hn::LoadU(ChannelTag(), from); }
HWY_INLINE Channels splat(float value) { return hn::Set(ChannelTag(), value); }

/// Where the vector for channel `first` on starts. The last one overlaps the one before.
HWY_INLINE Index vector_start(Index first, Index channels) {
  return std::min(first, channels - channel_lanes);
}

// Lambdas are not inlined reliably, and one that is not would put all sums in memory.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declared.
#define TEGULA_FOR_EACH_SUM(i, j) \
  HWY_UNROLL(6)                   \
  for (Index i = 0; i < Rows; ++i) HWY_UNROLL(2) for (Index j = 0; j < Vectors; ++j)
// NOLINTEND(bugprone-macro-parentheses)

template <Index Rows, Index Vectors>
struct SumBlock {
  Channels sums[Rows][Vectors];

  /// In both, the second vector's channels start `second` after the first's.
  HWY_INLINE void start(const float* bias, Index second) {
    TEGULA_FOR_EACH_SUM(i, j) {
      sums[i][j] = bias == nullptr ? splat(0) : load_channels(bias + j * second);
    }
  }

  /// Ends the sums of the first `rows` positions, and stores them.
  HWY_INLINE void deliver(const Destination& to, Index rows, Index second) {
    const Index stride = to.stride;
    if (const float* addend = to.addend) {
      TEGULA_FOR_EACH_SUM(i, j) {
        if (i < rows) sums[i][j] += load_channels(addend + i * stride + j * second);
      }
    }
    // A comparison with a NaN is false, so that stays.
    if (to.bounds.has_low()) {
      const Channels low = splat(to.bounds.low);
      TEGULA_FOR_EACH_SUM(i, j) sums[i][j] = hn::IfThenElse(sums[i][j] <= low, low, sums[i][j]);
    }
    if (to.bounds.has_high()) {
      const Channels high = splat(to.bounds.high);
      TEGULA_FOR_EACH_SUM(i, j) sums[i][j] = hn::IfThenElse(sums[i][j] >= high, high, sums[i][j]);
    }
    float* output = to.output;
    TEGULA_FOR_EACH_SUM(i, j) {
      if (i < rows) hn::StoreU(sums[i][j], ChannelTag(), output + i * stride + j * second);
    }
  }
};

}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
