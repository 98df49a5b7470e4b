#include "kernels/gpu/copies.hpp"

#include <fmt/core.h>

#include "kernels/copies.hpp"
#include "kernels/gpu/entry.hpp"
#include "kernels/gpu/places.hpp"
#include "kernels/host_copy.hpp"

namespace tegula::gpu {
namespace {

void enqueue_pieces(const CopyPieces& copy, const DeviceCall& call) {
  if (copy.resumes) resume_output(call);
  WordSpan parts = copy.parts;
  for (const TileBytes& source : call.inputs.subspan(copy.resumes ? 1 : 0)) {
    const auto piece = take<Piece>(parts);
    copy_box(call.device, call.outputs[0].data + piece.target_offset * copy.element_size,
             piece.target_strides, source.data + piece.source_offset * copy.element_size,
             piece.source_strides, piece.lengths, copy.element_size);
  }
}

/// Statements that find `position` in `box` as the offset `found`, and return if it lies outside.
std::string search_text(Launch& launch, const Box& box) {
  constexpr std::size_t usual_rank = 3;
  std::string text = "i64 found = 0, stride = 1, along;\n";
  for (std::size_t back = 0; back < std::max(usual_rank, box.shape.size()); ++back) {
    const auto pass = [&](std::string_view name, WordSpan values, Index otherwise) {
      launch.number(fmt::format("{}{}", name, back),
                    back < values.size() ? values[values.size() - 1 - back] : otherwise);
    };
    pass("whole", box.shape, 1);
    pass("start", box.starts, 0);
    pass("length", box.lengths, 1);
    text += fmt::format(
        "along = position % whole{0} - start{0};\nif (along < 0 || along >= length{0}) return;\n"
        "found += along * stride; stride *= length{0}; position /= whole{0};\n",
        back);
  }
  return text;
}

/// Walks the smaller box, and looks for each of its elements in the other.
void copy_overlap(Device& device, std::byte* target, const Box& to, std::byte* source,
                  const Box& from, Index size) {
  const Runs written(to);
  const Runs read(from);
  if (written.count() == 0 || read.count() == 0) return;
  if (written.count() == 1 && read.count() == 1) {
    const Index first = std::max(written.start(0), read.start(0));
    const Index end = std::min(written.start(0) + written.length(), read.start(0) + read.length());
    if (first >= end) return;
    return device.copy(Queue::compute, target + (first - written.start(0)) * size,
                       source + (first - read.start(0)) * size, (end - first) * size);
  }
  const bool walks_target = count_of(to.lengths) <= count_of(from.lengths);
  const Box& walked = walks_target ? to : from;
  Launch launch(device, "copy_runs", count_of(walked.lengths));
  define_positions(launch, walked);
  const std::string search = search_text(launch, walks_target ? from : to);
  launch.type("T", unsigned_of(size))
      .buffer("target", "T", target)
      .buffer("source", "T", source)
      .number("walks_target", walks_target ? 1 : 0)
      .for_each(count_of(walked.lengths),
                "i64 position = position_of(i);\n" + search +
                    "target[walks_target ? i : found] = source[walks_target ? found : i];");
}

void enqueue_runs(const CopyRuns& copy, const DeviceCall& call) {
  if (copy.resumes) resume_output(call);
  WordSpan parts = copy.parts;
  for (const TileBytes& source : call.inputs.subspan(copy.resumes ? 1 : 0)) {
    const auto from = take<Box>(parts);
    const auto to = take<Box>(parts);
    copy_overlap(call.device, call.outputs[0].data, to, source.data, from, copy.element_size);
  }
}

void enqueue_band(const KeepBand& band, const DeviceCall& call) {
  Launch(call.device, "keep_band")
      .type("T", unsigned_of(band.element_size))
      .buffer("output", "T", call.outputs[0].data)
      .buffer("input", "T", call.inputs[0].data)
      .number("rows", band.rows)
      .number("columns", band.columns)
      .number("lowest", band.lowest)
      .number("highest", band.highest)
      .for_each(call.outputs[0].size / band.element_size, R"(
const i64 diagonal = i % columns - i / columns % rows;
output[i] = diagonal < lowest || diagonal > highest ? 0 : input[i];)");
}

void enqueue_duplicate(const Duplicate& /*duplicate*/, const DeviceCall& call) {
  resume_output(call);
}

bool is_tile(Device& /*device*/, WordSpan arguments) {
  return !unpack<Duplicate>(arguments).is_object;
}

const Entry<CopyPieces, enqueue_pieces> pieces_entry;
const Entry<CopyRuns, enqueue_runs> runs_entry;
const Entry<KeepBand, enqueue_band> band_entry;
const Entry<Duplicate, enqueue_duplicate> duplicate_entry(is_tile);

}  // namespace

void resume_output(const DeviceCall& call, std::size_t input) {
  const auto [data, size] = call.inputs[input];
  if (size == 0 || data == call.outputs[0].data) return;
  call.device.copy(Queue::compute, call.outputs[0].data, data, size);
}

void start_sums(const DeviceCall& call, bool resumes) {
  if (resumes) return resume_output(call);
  fill_zeros(call.device, call.outputs[0]);
}

}  // namespace tegula::gpu
