#include "kernels/cpu/simd_targets.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/random.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <Random123/threefry.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include <array>
#include <numbers>

#include "base/axes.hpp"
#include "kernels/float_bits.hpp"
#include "kernels/generators.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Threefry needs no multiplication, so it vectorises on every processor. Its authors find 12
/// rounds enough to pass BigCrush.
constexpr unsigned rounds = 13;
constexpr Index block_length = 4;
constexpr Index strip_length = 512;
using Strip = std::array<double, strip_length>;

HWY_INLINE double unit_from(std::uint64_t bits) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(1.0) | (bits >> 12U)) - 1;
}

/// Numbers in [0, 1), a block for each counter.
void draw_units(const RandomStream& stream, Index first_block, Index blocks, Strip& units) {
  const threefry4x64_key_t key{{stream.seed, static_cast<std::uint64_t>(stream.distribution)}};
  for (Index block = 0; block < blocks; ++block) {
    const threefry4x64_ctr_t counter{{static_cast<std::uint64_t>(first_block + block)}};
    const threefry4x64_ctr_t bits = threefry4x64_R(rounds, counter, key);
    for (Index i = 0; i < block_length; ++i) units[block * block_length + i] = unit_from(bits.v[i]);
  }
}

/// Box-Muller on neighbours. Every pair goes through whole vectors, so none is rounded otherwise
/// for lying at a tile's edge.
void make_normal(Strip& numbers, Index pairs) {
  const hn::CappedTag<double, 8> tag;
  const auto lanes = static_cast<Index>(hn::Lanes(tag));
  std::array<double, strip_length / 2> first;
  std::array<double, strip_length / 2> second;
  for (Index i = 0; i < round_up(pairs, lanes); ++i) {
    first[i] = 1 - numbers[2 * i];
    second[i] = 2 * std::numbers::pi * numbers[2 * i + 1];
  }
  for (Index i = 0; i < pairs; i += lanes) {
    const auto logarithm = hn::Log(tag, hn::LoadU(tag, &first[i]));
    const auto radius = hn::Sqrt(hn::Mul(hn::Set(tag, -2), logarithm));
    const auto angle = hn::LoadU(tag, &second[i]);
    hn::StoreU(hn::Mul(radius, hn::Cos(tag, angle)), tag, &first[i]);
    hn::StoreU(hn::Mul(radius, hn::Sin(tag, angle)), tag, &second[i]);
  }
  for (Index i = 0; i < pairs; ++i) {
    numbers[2 * i] = first[i];
    numbers[2 * i + 1] = second[i];
  }
}

}  // namespace

HWY_FLATTEN void draw_tile(const DrawRandom& draw, std::byte* output) {
  const RandomStream stream = draw.stream;
  const Runs runs(draw.box);
  const Index size = size_of(draw.dtype);
  Strip strip{};
  for (Index run = 0; run < runs.count(); ++run) {
    Index position = runs.start(run);
    for (const Index end = position + runs.length(); position < end;) {
      const Index skipped = position % block_length;
      const Index count = std::min(end - position, strip_length - skipped);
      const Index blocks = ceil_div(skipped + count, block_length);
      draw_units(stream, position / block_length, blocks, strip);
      if (stream.distribution == RandomLaw::normal) {
        make_normal(strip, blocks * block_length / 2);
      }
      store_floats(output, draw.dtype, count, [&strip, stream, skipped](Index i) {
        const double value = stream.offset + stream.scale * strip[skipped + i];
        return value < stream.ceiling ? value : stream.ceiling;
      });
      output += count * size;
      position += count;
    }
  }
}

}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
namespace {

HWY_EXPORT(draw_tile);

void run_draw_random(const DrawRandom& draw, const KernelCall& call) {
  HWY_DYNAMIC_DISPATCH(draw_tile)(draw, call.outputs[0].data);
}

const KernelEntry<DrawRandom, run_draw_random> entry;

}  // namespace
}  // namespace tegula
#endif
