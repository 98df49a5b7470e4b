#include "kernels/generators.hpp"

#include <fmt/core.h>

#include "base/axes.hpp"
#include "kernels/dropout.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/instructions.hpp"
#include "kernels/gpu/places.hpp"

namespace tegula::gpu {
namespace {

/// Threefry-4x64 with 13 rounds, which the CPU takes from Random123.
constexpr std::string_view threefry = R"(
typedef struct { u64 a, b, c, d; } Block;
#define MIX(x, y, bits) x += y; y = ((y << bits) | (y >> (64 - bits))) ^ x;
#define EVEN(first, second) MIX(x.a, x.b, first) MIX(x.c, x.d, second)
#define ODD(first, second) MIX(x.a, x.d, first) MIX(x.c, x.b, second)
#define INJECT(p, q, r, s, n) x.a += p; x.b += q; x.c += r; x.d += s + n;
FUNCTION Block threefry(u64 counter, u64 stream, Block key) {
  const u64 parity = 0x1BD11BDAA9FC1A22UL ^ key.a ^ key.b ^ key.c ^ key.d;
  Block x = {counter, stream, 0, 0};
  INJECT(key.a, key.b, key.c, key.d, 0)
  EVEN(14, 16) ODD(52, 57) EVEN(23, 40) ODD(5, 37) INJECT(key.b, key.c, key.d, parity, 1)
  EVEN(25, 33) ODD(46, 12) EVEN(58, 22) ODD(32, 32) INJECT(key.c, key.d, parity, key.a, 2)
  EVEN(14, 16) ODD(52, 57) EVEN(23, 40) ODD(5, 37) INJECT(key.d, parity, key.a, key.b, 3)
  EVEN(25, 33)
  return x;
}
FUNCTION u64 word_of(Block x, i64 n) { return n == 0 ? x.a : n == 1 ? x.b : n == 2 ? x.c : x.d; }
FUNCTION double unit_from(u64 bits) {
  return double_from_bits(0x3FF0000000000000UL | (bits >> 12)) - 1;
})";

/// A thread takes as many elements as one counter gives.
constexpr Index block_length = 4;

constexpr std::string_view draw_numbers = R"(
const Block key = {(u64)seed, (u64)is_normal, 0, 0};
Block bits = key;
i64 drawn = -1;
for (i64 at = 4 * i; at < 4 * i + 4 && at < elements; ++at) {
  const i64 position = position_of(at);
  if (position / 4 != drawn) bits = threefry((u64)(drawn = position / 4), 0, key);
  double standard = unit_from(word_of(bits, position & 3));
  if (is_normal) {
    const double radius = sqrt(-2 * log(1 - unit_from(word_of(bits, position & 2))));
    const double angle = 6.283185307179586 * unit_from(word_of(bits, (position & 2) + 1));
    standard = radius * (position & 1 ? sin(angle) : cos(angle));
  }
  const double value = offset + scale * standard;
  output[at] = rounded(value < ceiling ? value : ceiling);
})";

/// Sixteen counters give a group of 128 draws: first all their first words, and so on.
constexpr std::string_view draw_mask = R"(
const Block key = {key_words > 0 ? keys[0] : 0, key_words > 1 ? keys[1] : 0,
                   key_words > 2 ? keys[2] : 0, key_words > 3 ? keys[3] : 0};
Block bits = key;
i64 drawn = -1;
for (i64 at = 4 * i; at < 4 * i + 4 && at < elements; ++at) {
  const i64 position = position_of(at);
  const i64 counter = position / 128 * 16 + position / 2 % 16;
  if (counter != drawn) bits = threefry((u64)(drawn = counter), 1, key);
  output[at] = (u32)(word_of(bits, position / 32 % 4) >> (position % 2 * 32)) >= (u32)threshold;
})";

/// Adds `output`, and `rounded(x)` for what is written to it.
void write_floats(Launch& launch, DType dtype, const DeviceCall& call) {
  launch.define(narrowing_functions)
      .define("#define rounded(x) " + rounded_to(dtype, "x"))
      .buffer("output", stored_type(dtype), call.outputs[0].data);
}

void draw(Launch& launch, const Box& box, std::string_view body) {
  const Index count = count_of(box.lengths);
  define_positions(launch, box);
  launch.define(threefry).number("elements", count).for_each(ceil_div(count, block_length), body);
}

void enqueue_random(const DrawRandom& random, const DeviceCall& call) {
  Launch launch(call.device, "draw_random", count_of(random.box.lengths));
  write_floats(launch, random.dtype, call);
  launch.number("seed", static_cast<Word>(random.stream.seed))
      .number("is_normal", static_cast<Word>(random.stream.distribution))
      .real("offset", random.stream.offset)
      .real("scale", random.stream.scale)
      .real("ceiling", random.stream.ceiling);
  draw(launch, random.box, draw_numbers);
}

void enqueue_mask(const DrawMask& mask, const DeviceCall& call) {
  Launch launch(call.device, "draw_mask", call.outputs[0].size);
  launch.buffer("output", "u8", call.outputs[0].data)
      .buffer("keys", "u64", call.inputs[0].data)
      .number("key_words", call.inputs[0].size / Index{sizeof(Word)})
      .number("threshold", static_cast<Word>(mask.threshold));
  draw(launch, mask.box, draw_mask);
}

void enqueue_whole_ramp(const WholeRamp& ramp, const DeviceCall& call) {
  fill_ramp(call.device, call.outputs[0], ramp.element_size, static_cast<Word>(ramp.start),
            static_cast<Word>(ramp.step));
}

void enqueue_real_ramp(const RealRamp& ramp, const DeviceCall& call) {
  Launch launch(call.device, "real_ramp");
  write_floats(launch, ramp.dtype, call);
  launch.real("start", ramp.start)
      .real("rise", ramp.step)
      .real("stop", ramp.stop)
      .number("first", ramp.first)
      .number("pinned", ramp.pinned)
      .for_each(call.outputs[0].size / size_of(ramp.dtype),
                "output[i] = rounded(first + i == pinned ? stop : start + (first + i) * rise);");
}

const Entry<DrawRandom, enqueue_random> random_entry;
const Entry<DrawMask, enqueue_mask> mask_entry;
const Entry<WholeRamp, enqueue_whole_ramp> whole_entry;
const Entry<RealRamp, enqueue_real_ramp> real_entry;

}  // namespace

void fill_ramp(Device& device, TileBytes tile, Index element_size, Word start, Word step) {
  Launch(device, "whole_ramp")
      .type("T", unsigned_of(element_size))
      .buffer("output", "T", tile.data)
      .number("start", start)
      .number("rise", step)
      .for_each(tile.size / element_size, "output[i] = (T)((u64)start + (u64)i * (u64)rise);");
}

void fill_zeros(Device& device, TileBytes tile) {
  Index unit = sizeof(Word);
  const auto address = reinterpret_cast<std::intptr_t>(tile.data);
  while (tile.size % unit != 0 || address % unit != 0) unit /= 2;
  fill_ramp(device, tile, unit, 0);
}

}  // namespace tegula::gpu
