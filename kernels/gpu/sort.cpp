#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <utility>

#include "kernels/float_bits.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/lines.hpp"
#include "kernels/lines.hpp"

// A merge sort on the CPU's keys, in which each thread finds one key of the result by bisection.
// A key is `words` words, of which the last decides first. Types are arguments, so that each kernel
// is compiled once.

namespace tegula::gpu {
namespace {

constexpr std::string_view key_code = R"(
#define element_at(from, at)                                                           \
  (size == 8 ? ((GLOBAL u64*)from)[at] : size == 4 ? (u64)((GLOBAL u32*)from)[at] \
   : size == 2 ? (u64)((GLOBAL u16*)from)[at] : (u64)from[at])
FUNCTION u64 encoded(u64 bits, u64 sign_bit, u64 infinity, u64 reversal, i64 zeros_are_equal) {
  if (infinity == 0) return bits ^ sign_bit ^ reversal;
  const u64 magnitude = bits & (sign_bit - 1);
  if (magnitude > infinity) return ~(u64)0;
  const int negative = bits >= sign_bit && (magnitude != 0 || !zeros_are_equal);
  return (negative ? sign_bit - 1 - magnitude : sign_bit + magnitude) ^ reversal;
}
FUNCTION u64 decoded(u64 key, u64 sign_bit, u64 infinity, u64 reversal, u64 no_number) {
  if (infinity == 0) return key ^ sign_bit ^ reversal;
  if (key == ~(u64)0) return no_number;
  key ^= reversal;
  return key >= sign_bit ? key - sign_bit : sign_bit + (sign_bit - 1 - key);
}
#define key_at(from, at) encoded(element_at(from, at), sign_bit, infinity, reversal, words == 2)
#define in_tile(at) ((at / along / inner * along + at % along) * inner + at / along % inner))";

Index words_of(const SortOrder& order) { return order.key_size() / Index{sizeof(Word)}; }

Launch start_with_keys(Device& device, std::string_view name, const SortOrder& order) {
  const bool is_real = is_floating(order.dtype);
  const auto bits_of = [&order, is_real](double value) {
    return is_real ? static_cast<Word>(float_bits(value, order.dtype)) : 0;
  };
  const Index size = size_of(order.dtype);
  const std::uint64_t has_sign = is_real || is_signed_integer(order.dtype) ? 1 : 0;
  Launch launch(device, name);
  launch.define(key_code)
      .number("size", size)
      .number("words", words_of(order))
      .number("sign_bit", static_cast<Word>(has_sign << (8 * size - 1)))
      .number("infinity", bits_of(INFINITY))
      .number("no_number", bits_of(NAN))
      .number("reversal", order.descending ? -1 : 0);
  return launch;
}

constexpr std::string_view key_order = R"(
FUNCTION int is_before(GLOBAL u64* a, GLOBAL u64* b, i64 words) {
  return a[words - 1] < b[words - 1] || (a[words - 1] == b[words - 1] && a[0] < b[0]);
})";

/// Follows text that defines the runs `a` and `b`, their lengths, and a `place` in their merge.
/// It finds how many keys of `a` come before that place.
constexpr std::string_view take_merged = R"(
i64 least = place > b_length ? place - b_length : 0, most = place < a_length ? place : a_length;
while (least < most) {
  const i64 taken = (least + most) / 2;
  if (is_before(b + (place - taken - 1) * words, a + taken * words, words)) most = taken;
  else least = taken + 1;
}
GLOBAL u64* const of_a = a + least * words;
GLOBAL u64* const of_b = b + (place - least) * words;
const int takes_b = least == a_length || (place - least < b_length && is_before(of_b, of_a, words));
for (i64 word = 0; word < words; ++word) output[i * words + word] = (takes_b ? of_b : of_a)[word];)";

void merge_keys(Launch& launch, const SortOrder& order, TileBytes output, std::string_view runs) {
  launch.define(key_order)
      .buffer("output", "u64", output.data)
      .number("words", words_of(order))
      .for_each(output.size / order.key_size(), fmt::format("{}{}", runs, take_merged));
}

Index sort_scratch(Device& /*device*/, const SortRuns& sort) {
  return sort.layout.lines() * sort.layout.length * sort.order.key_size();
}

void enqueue_sort(const SortRuns& sort, const DeviceCall& call) {
  TileBytes keys = call.outputs[0];
  if (keys.size == 0) return;
  TileBytes spare{call.scratch, keys.size};
  // The keys change sides at each round, and must end in the output.
  const auto rounds = std::bit_width(static_cast<std::uint64_t>(sort.layout.length - 1));
  if (rounds % 2 != 0) std::swap(keys, spare);
  Launch encode = start_with_keys(call.device, "encode_keys", sort.order);
  pass_layout(encode, sort.layout)
      .buffer("keys", "u64", keys.data)
      .buffer("elements", "u8", call.inputs[0].data)
      .number("first_position", sort.first_position)
      .for_each(keys.size / sort.order.key_size(), R"(
keys[i * words] = (u64)(first_position + i % along);
keys[i * words + words - 1] = key_at(elements, in_tile(i));)");
  for (Index run = 1; run < sort.layout.length; run *= 2, std::swap(keys, spare)) {
    Launch round(call.device, "merge_neighbours");
    round.buffer("keys", "u64", keys.data).number("along", sort.layout.length).number("run", run);
    merge_keys(round, sort.order, spare, R"(
const i64 place = i % along & (2 * run - 1), left = along - (i % along - place);
const i64 a_length = left < run ? left : run, b_length = (left < 2 * run ? left : 2 * run) - a_length;
GLOBAL u64* const a = keys + (i - place) * words;
GLOBAL u64* const b = a + a_length * words;)");
  }
}

void enqueue_merge(const MergeRuns& merge, const DeviceCall& call) {
  if (call.outputs[0].size == 0) return;
  const Index bytes_per_place = merge.lines * merge.order.key_size();
  Launch launch(call.device, "merge_runs");
  launch.buffer("low", "u64", call.inputs[0].data)
      .buffer("high", "u64", call.inputs[1].data)
      .number("a_length", call.inputs[0].size / bytes_per_place)
      .number("b_length", call.inputs[1].size / bytes_per_place)
      .number("keeps_last", merge.keeps_last ? 1 : 0);
  merge_keys(launch, merge.order, call.outputs[0], R"(
const i64 kept = keeps_last ? b_length : a_length, place = i % kept + (keeps_last ? a_length : 0);
GLOBAL u64* const a = low + i / kept * a_length * words;
GLOBAL u64* const b = high + i / kept * b_length * words;)");
}

void enqueue_decode(const DecodeRuns& decode, const DeviceCall& call) {
  Launch launch = start_with_keys(call.device, "decode_keys", decode.order);
  pass_layout(launch, decode.layout)
      .buffer("output", "u8", call.outputs[0].data)
      .buffer("keys", "u64", call.inputs[0].data)
      .for_each(decode.layout.lines() * decode.layout.length, R"(
const i64 at = in_tile(i);
const u64 bits = words == 2 ? keys[2 * i] : decoded(keys[i], sign_bit, infinity, reversal, no_number);
if (words == 2 || size == 8) ((GLOBAL u64*)output)[at] = bits;
else if (size == 4) ((GLOBAL u32*)output)[at] = (u32)bits;
else if (size == 2) ((GLOBAL u16*)output)[at] = (u16)bits;
else output[at] = (u8)bits;)");
}

void enqueue_count(const CountBelow& count, const DeviceCall& call) {
  const bool resumes = call.inputs.size() > 2;
  start_with_keys(call.device, "count_below", {count.dtype, false, true})
      .buffer("output", "i64", call.outputs[0].data)
      .buffer("sought", "u8", call.inputs[0].data)
      .buffer("sorted", "u8", call.inputs[1].data)
      .buffer("so_far", "i64", resumes ? call.inputs[2].data : nullptr)
      .number("resumes", resumes ? 1 : 0)
      .number("or_equal", count.or_equal ? 1 : 0)
      .number("count", call.inputs[1].size / size_of(count.dtype))
      .for_each(call.inputs[0].size / size_of(count.dtype), R"(
const u64 key = key_at(sought, i);
i64 least = 0, most = count;
while (least < most) {
  const i64 middle = (least + most) / 2;
  const u64 other = key_at(sorted, middle);
  if (other < key || (or_equal && other == key)) least = middle + 1; else most = middle;
}
output[i] = (resumes ? so_far[i] : 0) + least;)");
}

const Entry<SortRuns, enqueue_sort, sort_scratch> sort_entry;
const Entry<MergeRuns, enqueue_merge> merge_entry;
const Entry<DecodeRuns, enqueue_decode> decode_entry;
const Entry<CountBelow, enqueue_count> count_entry;

}  // namespace
}  // namespace tegula::gpu
