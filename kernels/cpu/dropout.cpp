#include "kernels/cpu/simd_targets.hpp"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dropout.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <Random123/threefry.h>
#include <hwy/highway.h>

#include <array>
#include <cstring>

#include "kernels/dropout.hpp"

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

constexpr unsigned rounds = 13;
/// The elements of a group are drawn together. Its fixed length lets the compiler vectorise them.
constexpr Index counters_per_group = 16;
constexpr Index words_per_counter = 4;
constexpr Index group_length = 2 * words_per_counter * counters_per_group;
using Group = std::array<std::uint8_t, group_length>;

void draw_group(const threefry4x64_key_t key, std::uint32_t threshold, Index group, Group& mask) {
  // Sets these counters apart from those of `uniform` and `normal`.
  constexpr std::uint64_t stream = 1;
  std::array<std::uint64_t, group_length / 2> words;
  for (Index i = 0; i < counters_per_group; ++i) {
    const threefry4x64_ctr_t counter{
        {static_cast<std::uint64_t>(group * counters_per_group + i), stream}};
    const threefry4x64_ctr_t bits = threefry4x64_R(rounds, counter, key);
    words[i] = bits.v[0];
    words[i + counters_per_group] = bits.v[1];
    words[i + 2 * counters_per_group] = bits.v[2];
    words[i + 3 * counters_per_group] = bits.v[3];
  }
  std::array<std::uint32_t, group_length> draws;
  std::memcpy(draws.data(), words.data(), sizeof(draws));
  for (Index i = 0; i < group_length; ++i) mask[i] = draws[i] >= threshold ? 1 : 0;
}

}  // namespace

HWY_FLATTEN void draw_mask_tile(const DrawMask& draw, const KernelCall& call) {
  threefry4x64_key_t key{};
  std::memcpy(key.v, call.inputs[0].data, static_cast<std::size_t>(call.inputs[0].size));
  const Runs runs(draw.box);
  auto* output = call.output<std::uint8_t>();
  Group mask{};
  Index drawn = -1;
  for (Index run = 0; run < runs.count(); ++run) {
    Index position = runs.start(run);
    for (const Index end = position + runs.length(); position < end;) {
      if (const Index group = position / group_length; group != drawn) {
        draw_group(key, static_cast<std::uint32_t>(draw.threshold), group, mask);
        drawn = group;
      }
      const Index skipped = position % group_length;
      const Index count = std::min(end - position, group_length - skipped);
      output = std::copy_n(mask.data() + skipped, count, output);
      position += count;
    }
  }
}

}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
namespace {

HWY_EXPORT(draw_mask_tile);

void run_draw_mask(const DrawMask& draw, const KernelCall& call) {
  HWY_DYNAMIC_DISPATCH(draw_mask_tile)(draw, call);
}

const KernelEntry<DrawMask, run_draw_mask> entry;

}  // namespace
}  // namespace tegula
#endif
