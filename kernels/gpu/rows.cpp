#include "kernels/gpu/rows.hpp"

#include <algorithm>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "kernels/gpu/entry.hpp"

namespace tegula::gpu {
namespace {

/// The peak may pass over a NaN, which then shows in the row's exponentials.
constexpr std::string_view row_functions = R"(
#define EACH(j) for (i64 j = lane; j < end; j += lanes)
#define MINUS_INFINITY ((T)float_from_bits(0xFF800000U))
FUNCTION T across_lanes(TO_SHARED T* room, int lanes, T own, int adds) {
  room[LOCAL_ID] = own;
  BARRIER();
  TO_SHARED T* const all_lanes = room + (LOCAL_ID & -lanes);
  T total = all_lanes[0];
  for (int j = 1; j < lanes; ++j) total = adds ? total + all_lanes[j] : fmax(total, all_lanes[j]);
  BARRIER();
  return total;
}
#define row_sum(x) across_lanes(room, (int)lanes, x, 1)
#define row_peak(x) across_lanes(room, (int)lanes, x, 0))";

constexpr std::string_view row_opening = R"(
SHARED T room[THREADS];
const int lane = LOCAL_ID & ((int)lanes - 1);
const i64 row = (GROUP_X * THREADS + LOCAL_ID) / lanes;
const i64 origin = row * width, end = row < count ? width : 0;)";

/// Leaves the row's `mean`, and the `scale` that gives its deviations a mean square of one.
constexpr std::string_view standardise = R"(
T sum = 0, squares = 0;
if (centres) EACH(j) sum += x[origin + j];
const T mean = row_sum(sum) / (T)width;
EACH(j) squares += (x[origin + j] - mean) * (x[origin + j] - mean);
const T scale = 1 / sqrt(row_sum(squares) / (T)width + (T)eps);)";

Launch start_norm(std::string_view name, const RowNorm& norm, const DeviceCall& call) {
  Launch launch(call.device, name);
  launch.buffer("x", "T", call.inputs[0].data)
      .buffer("weight", "T", call.inputs[1].data)
      .number("centres", norm.centres ? 1 : 0)
      .real("eps", norm.eps);
  return launch;
}

void enqueue_normalise(const NormaliseRows& how, const DeviceCall& call) {
  Launch launch = start_norm("normalise_rows", how.norm, call);
  launch.buffer("bias", "T", how.norm.centres ? call.inputs[2].data : nullptr)
      .buffer("output", "T", call.outputs[0].data);
  for_each_row(launch, how.rows, std::string(standardise) + R"(
EACH(j) {
  const T scaled = (x[origin + j] - mean) * scale * weight[j];
  output[origin + j] = centres ? scaled + bias[j] : scaled;
})");
}

/// The gradient keeps four numbers for each row, and the sums of each column over parts of them.
struct GradientRoom {
  GradientRoom(const Rows& rows, std::byte* start)
      : parts(std::clamp<Index>(rows.count / 16, 1, 1024)), scratch(start) {
    summaries = scratch.take(4 * rows.count * size_of(rows.dtype));
    sums = scratch.take(2 * parts * rows.width * size_of(rows.dtype));
  }

  Index parts;
  ScratchParts scratch;
  std::byte* summaries;
  std::byte* sums;
};

Index gradient_scratch(Device& /*device*/, const NormaliseRowsGradient& how) {
  return GradientRoom(how.rows, nullptr).scratch.size();
}

void enqueue_gradient(const NormaliseRowsGradient& how, const DeviceCall& call) {
  const Rows& rows = how.rows;
  const GradientRoom room(rows, call.scratch);
  const auto start = [&](std::string_view name) {
    Launch launch = start_norm(name, how.norm, call);
    launch.buffer("gradient", "T", call.inputs[2].data).buffer("summaries", "T", room.summaries);
    return launch;
  };
  Launch summarise = start("summarise_rows");
  for_each_row(summarise, rows, std::string(standardise) + R"(
T shift = 0, stretch = 0;
EACH(j) {
  const T weighted = gradient[origin + j] * weight[j];
  shift += weighted;
  stretch += weighted * ((x[origin + j] - mean) * scale);
}
shift = row_sum(shift) / (T)width;
stretch = row_sum(stretch) / (T)width;
if (lane == 0 && row < count) {
  GLOBAL T* const own = summaries + 4 * row;
  own[0] = mean; own[1] = scale; own[2] = centres ? shift : 0; own[3] = stretch;
})");
  start("normalise_rows_gradient")
      .type("T", rows.dtype)
      .buffer("output", "T", call.outputs[0].data)
      .buffer("sums", "T", room.sums)
      .number("count", rows.count)
      .number("width", rows.width)
      .number("parts", room.parts)
      .for_each(room.parts * rows.width, R"(
const i64 part = i / width, j = i % width;
T of_weight = 0, of_bias = 0;
for (i64 row = part; row < count; row += parts) {
  GLOBAL T* const own = summaries + 4 * row;
  const T slope = gradient[row * width + j], standard = (x[row * width + j] - own[0]) * own[1];
  of_weight = fma(slope, standard, of_weight);
  of_bias += slope;
  output[row * width + j] = (slope * weight[j] - fma(standard, own[3], own[2])) * own[1];
}
sums[2 * j * parts + part] = of_weight;
sums[(2 * j + 1) * parts + part] = of_bias;)");
  Launch join(call.device, "join_column_sums");
  join.buffer("sums", "T", room.sums)
      .buffer("of_weight", "T", call.outputs[1].data)
      .buffer("of_bias", "T", call.outputs[2].data);
  for_each_row(join, {rows.dtype, 2 * rows.width, room.parts}, R"(
T sum = 0;
EACH(j) sum += sums[origin + j];
sum = row_sum(sum);
if (lane == 0 && row < count) (row % 2 == 0 ? of_weight : of_bias)[row / 2] = sum;)");
}

void enqueue_losses(const LabelLosses& how, const DeviceCall& call) {
  const bool is_gradient = call.inputs.size() > 2;
  Launch launch(call.device, "label_losses");
  launch.buffer("logits", "T", call.inputs[0].data)
      .buffer("labels", "i64", call.inputs[1].data)
      .buffer("gradients", "T", is_gradient ? call.inputs[2].data : nullptr)
      .buffer("output", "T", call.outputs[0].data)
      .may_refuse(call)
      .number("is_gradient", is_gradient ? 1 : 0);
  for_each_row(launch, how.rows, R"(
T peak = MINUS_INFINITY, total = 0;
EACH(j) peak = fmax(peak, logits[origin + j]);
peak = row_peak(peak);
EACH(j) total += exp(logits[origin + j] - peak);
total = row_sum(total);
if (row < count) {
  const i64 label = labels[row];
  if (label < 0 || label >= width) {
    refuse(label);
  } else if (is_gradient) {
    const T share = gradients[row] / total;
    EACH(j) {
      output[origin + j] = (exp(logits[origin + j] - peak) - (j == label ? total : 0)) * share;
    }
  } else if (lane == 0) {
    output[row] = log(total) + (peak - logits[origin + label]);
  }
})");
}

void explain_label(const LabelLosses& how, Word label) {
  refuse("label {} is out of range for {} classes", label, how.rows.width);
}

const Entry<NormaliseRows, enqueue_normalise> normalise_entry;
const Entry<NormaliseRowsGradient, enqueue_gradient, gradient_scratch> gradient_entry;
const Entry<LabelLosses, enqueue_losses, nullptr, explain_label> losses_entry;

}  // namespace

void for_each_row(Launch& launch, const Rows& rows, std::string_view body) {
  // Joining costs each lane as many steps as there are lanes, so their number is about a root.
  Index lanes = 1;
  while (lanes < largest_group && lanes < rows.width && lanes * lanes < 2 * rows.width) lanes *= 2;
  launch.type("T", rows.dtype)
      .define(row_functions)
      .number("count", rows.count)
      .number("width", rows.width)
      .number("lanes", lanes)
      .run(std::string(row_opening) + std::string(body),
           ceil_div(rows.count, largest_group / lanes));
}

}  // namespace tegula::gpu
