#include "kernels/convolution.hpp"

#include <fmt/core.h>

#include "base/axes.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/launch.hpp"

// Direct convolution, for a back end without a library for it. It needs no scratch. A thread adds
// to a *block* of neighbouring channels of one group, so that each element that it reads serves
// them all.

namespace tegula::gpu {
namespace {

constexpr Index block_channels = 8;

/// Follows text that defines `group`. Its channels in the input's and the weight's tile are from
/// `c_low` to `c_high`, and in the output's and the weight's from `f_low` to `f_high`.
constexpr std::string_view group_channels = R"(
const i64 c_origin = group * inputs_per_group + weight_start;
const i64 c_low = larger(c_origin, input_start), c_high = smaller(c_origin + weight_size, input_start + input_size);
const i64 f_low = larger(group * outputs_per_group, first_filter), f_high = smaller((group + 1) * outputs_per_group, end_filter);
const i64 taps = y_taps * x_taps, input_plane = y_inputs * x_inputs, output_plane = y_outputs * x_outputs;
T sums[BLOCK];
EACH(j) sums[j] = 0;)";

/// A block's last channel stands in for those that it lacks, whose sums are dropped.
constexpr std::string_view helpers = R"(
#define EACH(j) _Pragma("unroll") for (int j = 0; j < BLOCK; ++j)
#define member(j) (j < members ? j : members - 1)
#define input_at(sample, c) (input + ((sample) * input_size + (c) - input_start) * input_plane)
#define output_at(sample, f) (output + ((sample) * output_size + (f) - output_start) * output_plane)
#define weight_at(f, c) (weight + (((f) - filter_start) * weight_size + (c) - c_origin) * taps)
FUNCTION i64 larger(i64 a, i64 b) { return a > b ? a : b; }
FUNCTION i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
FUNCTION i64 tapped(i64 own, i64 reach, i64 stride, i64 to_input) {
  if (!to_input) return own * stride + reach;
  return own >= reach && (own - reach) % stride == 0 ? (own - reach) / stride : -1;
})";

/// A thread takes one position of the output, or of the input if the result is that.
constexpr std::string_view find_position = R"(
const i64 x_own = to_input ? x_inputs : x_outputs, y_own = to_input ? y_inputs : y_outputs;
const i64 x_other = to_input ? x_outputs : x_inputs, y_other = to_input ? y_outputs : y_inputs;
const i64 plane = i / (x_own * y_own), at = i - plane * x_own * y_own, x = at % x_own, y = at / x_own;
const i64 block = plane % blocks, group = first_group + plane / blocks % groups;
const i64 sample = plane / blocks / groups;)";

constexpr std::string_view add_to_planes = R"(
const i64 c = c_low + (to_input ? block * BLOCK : 0), f = f_low + (to_input ? 0 : block * BLOCK);
const int members = (int)smaller(BLOCK, to_input ? c_high - c : f_high - f);
const i64 others = to_input ? f_high - f : c_high - c;
if (members <= 0 || others <= 0) return;
const i64 own_step = to_input ? taps : weight_size * taps, other_step = to_input ? weight_size * taps : taps;
GLOBAL T* const source = to_input ? output_at(sample, f) : input_at(sample, c);
for (i64 y_tap = 0; y_tap < y_taps; ++y_tap) {
  const i64 row = tapped(y, y_tap * y_dilation + y_shift, y_stride, to_input);
  if (row < 0 || row >= y_other) continue;
  for (i64 x_tap = 0; x_tap < x_taps; ++x_tap) {
    const i64 column = tapped(x, x_tap * x_dilation + x_shift, x_stride, to_input);
    if (column < 0 || column >= x_other) continue;
    GLOBAL T* factors = weight_at(f, c) + y_tap * x_taps + x_tap;
    for (i64 other = 0; other < others; ++other, factors += other_step) {
      const T element = source[(other * y_other + row) * x_other + column];
      EACH(j) sums[j] = fma(element, factors[member(j) * own_step], sums[j]);
    }
  }
}
GLOBAL T* const target = to_input ? input_at(sample, c) : output_at(sample, f);
EACH(j) if (j < members) target[j * x_own * y_own + at] += sums[j];)";

/// A group of threads takes one tap of one input channel, and shares out the output's positions.
constexpr std::string_view find_tap = R"(
SHARED T room[BLOCK][THREADS + 1];
const i64 tap = GROUP_X % (y_taps * x_taps), plane = GROUP_X / (y_taps * x_taps);
const i64 block = plane / weight_size % blocks, group = first_group + plane / weight_size / blocks;)";

constexpr std::string_view add_to_weights = R"(
const i64 c = c_origin + plane % weight_size, f = f_low + block * BLOCK;
const int members = c < c_low || c >= c_high ? 0 : (int)smaller(BLOCK, f_high - f);
const i64 y_reach = tap / x_taps * y_dilation + y_shift, x_reach = tap % x_taps * x_dilation + x_shift;
const i64 terms = members > 0 ? samples * output_plane : 0;
for (i64 term = LOCAL_ID; term < terms; term += THREADS) {
  const i64 sample = term / output_plane, at = term - sample * output_plane, y = at / x_outputs;
  const i64 row = y * y_stride + y_reach, column = (at - y * x_outputs) * x_stride + x_reach;
  if (row < 0 || row >= y_inputs || column < 0 || column >= x_inputs) continue;
  const T element = input_at(sample, c)[row * x_inputs + column];
  EACH(j) sums[j] = fma(element, output_at(sample, f + member(j))[at], sums[j]);
}
EACH(j) room[j][LOCAL_ID] = sums[j];
BARRIER();
if (LOCAL_ID < members) {
  T total = 0;
  for (int lane = 0; lane < THREADS; ++lane) total += room[LOCAL_ID][lane];
  weight_at(f + LOCAL_ID, c)[tap] += total;
})";

void pass_passage(Launch& launch, const std::string& axis, const Passage& passage) {
  const auto& [slide, input, output] = passage;
  launch.number(axis + "_inputs", input.size())
      .number(axis + "_outputs", output.size())
      .number(axis + "_taps", slide.taps)
      .number(axis + "_stride", slide.stride)
      .number(axis + "_dilation", slide.dilation)
      .number(axis + "_shift", slide.input_at(output.start, 0) - input.start);
}

void write_start(const Convolve& task, const DeviceCall& call) {
  if (task.start != SumStart::bias) return start_sums(call, task.start == SumStart::sum);
  const Index channels = task.output_channels.size();
  const Index plane = task.rows.output.size() * task.columns.output.size();
  copy_box(call.device, call.outputs[0].data, std::array<Word, 3>{channels * plane, plane, 1},
           call.inputs[0].data, std::array<Word, 3>{0, 1, 0},
           std::array{task.samples, channels, plane}, size_of(task.dtype));
}

/// Passes the tiles of all three roles, and where they lie.
void pass_tiles(Launch& launch, const Convolve& task, const DeviceCall& call) {
  constexpr std::array names{"input", "weight", "output"};
  const std::array channels{task.input_channels, task.filter_channels, task.output_channels};
  auto operand = call.inputs.end() - 2;
  for (std::size_t role = 0; role < names.size(); ++role) {
    const bool is_result = role == static_cast<std::size_t>(task.result);
    launch.buffer(names[role], "T", is_result ? call.outputs[0].data : operand++->data)
        .number(fmt::format("{}_start", names[role]), channels[role].start)
        .number(fmt::format("{}_size", names[role]), channels[role].size());
  }
  launch.number("filter_start", task.filters.start).number("samples", task.samples);
  pass_passage(launch, "y", task.rows);
  pass_passage(launch, "x", task.columns);
}

void enqueue_convolve(const Convolve& task, const DeviceCall& call) {
  if (call.outputs[0].size == 0) return;
  write_start(task, call);
  const Interval filters = task.filters.within(task.output_channels);
  if (filters.size() == 0) return;
  const bool to_input = task.result == ConvolutionRole::input;
  const Index first_group = filters.start / task.outputs_per_group;
  const Index groups = ceil_div(filters.end, task.outputs_per_group) - first_group;
  const Index blocks =
      ceil_div(to_input ? std::min(task.filter_channels.size(), task.input_channels.size())
                        : std::min(task.outputs_per_group, filters.size()),
               block_channels);
  Launch launch(call.device, "convolve");
  pass_tiles(launch, task, call);
  launch.type("T", task.dtype)
      .define(fmt::format("#define BLOCK {}{}", block_channels, helpers))
      .number("first_filter", filters.start)
      .number("end_filter", filters.end)
      .number("inputs_per_group", task.inputs_per_group)
      .number("outputs_per_group", task.outputs_per_group)
      .number("first_group", first_group)
      .number("groups", groups)
      .number("blocks", blocks);
  if (task.result == ConvolutionRole::weight) {
    const Index taps = task.rows.slide.taps * task.columns.slide.taps;
    return launch.run(fmt::format("{}{}{}", find_tap, group_channels, add_to_weights),
                      groups * blocks * task.filter_channels.size() * taps);
  }
  const Index plane = to_input ? task.rows.input.size() * task.columns.input.size()
                               : task.rows.output.size() * task.columns.output.size();
  launch.number("to_input", to_input ? 1 : 0)
      .for_each(task.samples * groups * blocks * plane,
                fmt::format("{}{}{}", find_position, group_channels, add_to_planes));
}

const Entry<Convolve, enqueue_convolve> entry;

}  // namespace
}  // namespace tegula::gpu
