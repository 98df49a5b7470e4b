#include <limits>

#include "kernels/convolution.hpp"
#include "kernels/float_bits.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/instructions.hpp"
#include "kernels/gpu/launch.hpp"

// A thread makes one element of the result, and visits its taps in the CPU's order.

namespace tegula::gpu {
namespace {

/// `own` is the result's element, and `other` the one that a tap joins it with. Positions count
/// within tiles, so `shift` holds the padding and the places of both.
constexpr std::string_view visit_taps = R"(
const i64 x = i % x_own, y = i / x_own % y_own, plane = i / x_own / y_own;
R own = resumes ? so_far[i] : START;
for (i64 y_tap = 0; y_tap < y_taps; ++y_tap) {
  const i64 row = tapped(y, y_tap * y_dilation + y_shift, y_stride);
  if (row < 0 || row >= y_other) continue;
  for (i64 x_tap = 0; x_tap < x_taps; ++x_tap) {
    const i64 column = tapped(x, x_tap * x_dilation + x_shift, x_stride);
    if (column < 0 || column >= x_other) continue;
    const i64 at = (plane * y_other + row) * x_other + column;
    const i32 tap = (i32)(y_tap * x_taps + x_tap);
    const T other = source[at];
    VISIT;
  }
}
output[i] = own;)";

constexpr std::string_view input_of_output =
    "FUNCTION i64 tapped(i64 own, i64 reach, i64 stride) { return own * stride + reach; }";
constexpr std::string_view output_of_input = R"(
FUNCTION i64 tapped(i64 own, i64 reach, i64 stride) {
  return own >= reach && (own - reach) % stride == 0 ? (own - reach) / stride : -1;
})";

std::string_view visit_for(Pooling how) {
  switch (how) {
    case Pooling::max:
      return "if (isnan(other) || other > own) own = other";
    case Pooling::choose:
      return "if (tap < own && !(other < maxima[i]) && (isnan(other) || !isnan(maxima[i]))) own = "
             "tap";
    case Pooling::pick:
      return "if (choices[i] == tap) own = other";
    case Pooling::place:
      return "if (choices[at] == tap) own += other";
    case Pooling::sum:
    case Pooling::spread:
      break;
  }
  return "own += other";
}

void pass_passage(Launch& launch, const std::string& axis, const Passage& passage, Pooling how) {
  const auto& [slide, input, output] = passage;
  launch.number(axis + "_own", (gives_input(how) ? input : output).size())
      .number(axis + "_other", (gives_input(how) ? output : input).size())
      .number(axis + "_taps", slide.taps)
      .number(axis + "_stride", slide.stride)
      .number(axis + "_dilation", slide.dilation)
      .number(axis + "_shift", slide.input_at(output.start, 0) - input.start);
}

void enqueue_pool(const Pool& task, const DeviceCall& call) {
  const bool chooses = task.how == Pooling::choose;
  const DType result = chooses ? DType::int32 : task.dtype;
  Word start = chooses ? std::numeric_limits<std::int32_t>::max() : 0;
  if (task.how == Pooling::max) {
    start = static_cast<Word>(float_bits(-std::numeric_limits<double>::infinity(), task.dtype));
  }
  if (call.inputs.empty()) return fill_ramp(call.device, call.outputs[0], size_of(result), start);
  Launch launch(call.device, "pool");
  pass_passage(launch, "y", task.rows, task.how);
  pass_passage(launch, "x", task.columns, task.how);
  launch.type("T", task.dtype)
      .type("R", result)
      .define(gives_input(task.how) ? output_of_input : input_of_output)
      .define("#define VISIT " + std::string(visit_for(task.how)))
      .define("#define START " + from_bits(result, "start"))
      .buffer("output", "R", call.outputs[0].data)
      .buffer("so_far", "R", call.inputs[0].data)
      .buffer("source", "T", call.inputs[task.resumes ? 1 : 0].data)
      .buffer("maxima", "T", call.inputs.back().data)
      .buffer("choices", "i32", call.inputs.back().data)
      .number("resumes", task.resumes ? 1 : 0)
      .number("start", start)
      .for_each(call.outputs[0].size / size_of(result), visit_taps);
}

const Entry<Pool, enqueue_pool> entry;

}  // namespace
}  // namespace tegula::gpu
