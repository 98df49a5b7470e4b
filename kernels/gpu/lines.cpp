#include "kernels/gpu/lines.hpp"

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "kernels/gpu/checks.hpp"
#include "kernels/gpu/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/lines.hpp"
#include "kernels/scatter.hpp"

namespace tegula::gpu {
namespace {

void enqueue_gather(const Gather& gather, const DeviceCall& call) {
  const TileBytes indices = call.inputs.back();
  if (gather.resumes) {
    resume_output(call);
  } else {
    require_within(call, indices, -gather.axis_length, gather.axis_length);
  }
  Launch launch(call.device, "gather");
  define_rows(launch, gather.source_start, gather.source_length, gather.axis_length);
  pass_layout(launch, gather.output)
      .type("T", unsigned_of(gather.element_size))
      .buffer("output", "T", call.outputs[0].data)
      .buffer("source", "T", call.inputs[call.inputs.size() - 2].data)
      .buffer("indices", "i64", indices.data)
      .number("is_shared", gather.shared ? 1 : 0)
      .for_each(gather.output.lines() * gather.output.length, R"(
const i64 row = row_of(indices[is_shared ? i / inner % along : i]);
if (row >= 0) output[i] = source[(i / inner / along * rows + row) * inner + i % inner];)");
}

void explain_gather(const Gather& gather, Word index) {
  refuse("index {} is out of range for axis {}, of length {}", index, gather.axis,
         gather.axis_length);
}

void enqueue_mark(const MarkLabels& mark, const DeviceCall& call) {
  require_within(call, call.inputs[0], 0, mark.classes);
  Launch launch(call.device, "mark_labels");
  pass_layout(launch, mark.output)
      .buffer("marks", "u8", call.outputs[0].data)
      .buffer("labels", "i64", call.inputs[0].data)
      .number("first_class", mark.first_class)
      .for_each(call.outputs[0].size, R"(
marks[i] = labels[i / inner / along * inner + i % inner] == first_class + i / inner % along;)");
}

void explain_mark(const MarkLabels& mark, Word label) {
  refuse("label {} is out of range for {} classes", label, mark.classes);
}

/// Each lane of a line has a stretch of it. It goes over that twice: for the total, which later
/// lanes start from, and then for the results.
constexpr std::string_view scan_lines = R"(
SHARED T totals[THREADS];
const int beside = THREADS / (int)lanes, lane = LOCAL_ID / beside;
const i64 line = GROUP_X * beside + LOCAL_ID % beside, stretch = (along + lanes - 1) / lanes;
const i64 origin = line / inner * along * inner + line % inner, first = lane * stretch;
const i64 end = line >= outer * inner ? 0 : first + stretch < along ? first + stretch : along;
const T neutral = multiplies ? (T)1 : -(T)0;
T running = neutral;
for (i64 at = first; at < end && lane + 1 < lanes; ++at) {
  running = combined(running, input[origin + at * inner]);
}
totals[LOCAL_ID] = running;
running = has_carry && first < end ? carry[line] : neutral;
BARRIER();
for (int before = 0; before < lane; ++before) {
  running = combined(running, totals[before * beside + LOCAL_ID % beside]);
}
for (i64 at = first; at < end; ++at) {
  running = combined(running, input[origin + at * inner]);
  output[origin + at * inner] = running;
}
if (gives_carry && first < end && end == along) next_carry[line] = running;)";

void enqueue_scan(const Scan& scan, const DeviceCall& call) {
  constexpr Index enough_threads = 65536;
  constexpr Index shortest_stretch = 64;
  const Index lines = scan.layout.lines();
  Index lanes = 1;
  while (lanes < largest_group && lanes * lines < enough_threads &&
         lanes * shortest_stretch < scan.layout.length) {
    lanes *= 2;
  }
  const bool has_carry = call.inputs.size() > 1;
  const bool gives_carry = call.outputs.size() > 1;
  Launch launch(call.device, "scan");
  pass_layout(launch, scan.layout)
      .type("T", is_floating(scan.dtype) ? scan.dtype : DType::uint64)
      .define("#define combined(a, b) (multiplies ? a * b : a + b)")
      .buffer("output", "T", call.outputs[0].data)
      .buffer("input", "T", call.inputs[0].data)
      .buffer("carry", "T", has_carry ? call.inputs[1].data : nullptr)
      .buffer("next_carry", "T", gives_carry ? call.outputs[1].data : nullptr)
      .number("has_carry", has_carry ? 1 : 0)
      .number("gives_carry", gives_carry ? 1 : 0)
      .number("multiplies", scan.multiplies ? 1 : 0)
      .number("lanes", lanes)
      .run(scan_lines, ceil_div(lines, largest_group / lanes));
}

const Entry<Gather, enqueue_gather, nullptr, explain_gather> gather_entry;
const Entry<MarkLabels, enqueue_mark, nullptr, explain_mark> mark_entry;
const Entry<Scan, enqueue_scan> scan_entry;

}  // namespace
}  // namespace tegula::gpu
