// cuDNN takes dense arrays with equal padding on both sides. Where tiles are cut otherwise, the
// part that matters goes through the scratch.

#include <numeric>

#include "kernels/cuda/dense_convolution.hpp"
#include "kernels/cuda/tile_kernel.hpp"
#include "kernels/gpu/copies.hpp"

namespace tegula::cuda {
namespace {

using Box = std::array<Interval, 4>;

Lengths lengths_of(const Box& box) {
  return {box[0].size(), box[1].size(), box[2].size(), box[3].size()};
}

Index elements_of(const Box& box) {
  const Lengths lengths = lengths_of(box);
  return std::accumulate(lengths.begin(), lengths.end(), Index{1}, std::multiplies<>());
}

// Both are dense boxes of one array, and `from` starts d0 to d3 after `to`.
const OwnKernel box_kernel{"move_box", R"(
KERNEL move_box(T* to, const T* from, i64 count, i64 t1, i64 t2, i64 t3, i64 f0, i64 f1, i64 f2,
                i64 f3, i64 d0, i64 d1, i64 d2, i64 d3, i64 adds) {
  const i64 at = GROUP_X * GROUP_SIZE + LOCAL_ID;
  if (at >= count) return;
  const u64 i3 = at % t3 - d3, i2 = at / t3 % t2 - d2;
  const u64 i1 = at / (t3 * t2) % t1 - d1, i0 = at / (t3 * t2 * t1) - d0;
  const bool is_there = i0 < f0 && i1 < f1 && i2 < f2 && i3 < f3;
  const T x = is_there ? from[((i0 * f1 + i1) * f2 + i2) * f3 + i3] : 0;
  to[at] = adds ? to[at] + x : x;
})"};

const OwnKernel bias_kernel{"spread_bias", R"(
KERNEL spread_bias(T* to, const T* bias, i64 count, i64 channels, i64 plane) {
  const i64 at = GROUP_X * GROUP_SIZE + LOCAL_ID;
  if (at < count) to[at] = bias[at / plane % channels];
})"};

/// What lies outside `source` counts as zero.
void move_box(Device& device, DType dtype, std::byte* to, const Box& target, std::byte* from,
              const Box& source, bool adds) {
  const Index count = elements_of(target);
  const Lengths t = lengths_of(target);
  const Lengths f = lengths_of(source);
  const auto lead = [&](std::size_t axis) { return source[axis].start - target[axis].start; };
  box_kernel.launch(
      device, dtype, ceil_div(count, OwnKernel::group_size), {to, from},
      {count, t[1], t[2], t[3], f[0], f[1], f[2], f[3], lead(0), lead(1), lead(2), lead(3), adds});
}

/// The outputs that read the input's tile, and the inputs and the padding that cuDNN is shown.
Passage dense_passage(const Passage& passage) {
  auto [slide, input, output] = passage;
  output = slide.outputs_of(input).within(output);
  const Interval read = slide.inputs_of(output);
  slide.padding = input.start - read.start;
  const Index unread = input.end + slide.padding - read.end;
  if (slide.padding >= 0 && unread >= 0 && unread < slide.stride) return {slide, input, output};
  slide.padding = 0;
  return {slide, read, output};
}

/// Channels that meet in one call: whole groups, or part of one.
struct Channels {
  Interval inputs;
  Interval outputs;
  /// Along the weight's second axis.
  Interval weights;
};

std::vector<Channels> channels_of(const Convolve& task) {
  const Interval filters = task.filters.within(task.output_channels);
  std::vector<Channels> calls;
  bool follows_whole_group = false;
  for (Index group = filters.start / task.outputs_per_group;
       filters.size() > 0 && group * task.outputs_per_group < filters.end; ++group) {
    const Index first_input = group * task.inputs_per_group;
    const Interval inputs = task.filter_channels.moved(first_input).within(task.input_channels);
    const Interval outputs =
        Interval{0, task.outputs_per_group}.moved(group * task.outputs_per_group).within(filters);
    const bool is_whole =
        inputs.size() == task.inputs_per_group && outputs.size() == task.outputs_per_group;
    if (is_whole && follows_whole_group) {
      calls.back().inputs.end = inputs.end;
      calls.back().outputs.end = outputs.end;
    } else if (inputs.size() > 0) {
      calls.push_back({inputs, outputs, inputs.moved(-first_input)});
    }
    follows_whole_group = is_whole;
  }
  return calls;
}

class Convolution {
 public:
  Convolution(Device& device, const Convolve& task)
      : task_(task),
        tiles_(boxes_of({task.input_channels, task.output_channels, task.filter_channels},
                        task.filters, task.rows, task.columns)) {
    const Passage rows = dense_passage(task.rows);
    const Passage columns = dense_passage(task.columns);
    if (task.samples == 0 || rows.output.size() == 0 || columns.output.size() == 0) return;
    if (task.rows.input.size() == 0 || task.columns.input.size() == 0) return;
    for (const Channels& channels : channels_of(task)) {
      const Boxes boxes = boxes_of(channels, channels.outputs, rows, columns);
      Term& term = terms_.emplace_back(
          Term{{device,
                task.dtype,
                task.result,
                {lengths_of(boxes[0]), lengths_of(boxes[1]), lengths_of(boxes[2])},
                rows.slide,
                columns.slide},
               boxes});
      ScratchLayout layout;
      layout.add(term.dense.workspace_bytes());
      for (std::size_t role = 0; role < roles; ++role) {
        if (is_whole_tile(term, role)) continue;
        term.staged[role] = layout.add(elements_of(boxes[role]) * size_of(task.dtype));
      }
      scratch_ = std::max(scratch_, layout.bytes());
    }
  }

  Index scratch() const { return scratch_; }

  void enqueue(const DeviceCall& call) const {
    const auto result = static_cast<std::size_t>(task_.result);
    const bool overwrites =
        task_.start == SumStart::zero && terms_.size() == 1 && is_whole_tile(terms_[0], result);
    if (!overwrites) write_start(call);
    for (const Term& term : terms_) {
      std::array<std::byte*, roles> arrays{};
      auto input = call.inputs.end() - 2;
      for (std::size_t role = 0; role < roles; ++role) {
        std::byte* tile = role == result ? call.outputs[0].data : input++->data;
        arrays[role] = is_whole_tile(term, role) ? tile : call.scratch + term.staged[role];
        if (role == result || arrays[role] == tile) continue;
        move_box(call.device, task_.dtype, arrays[role], term.boxes[role], tile, tiles_[role],
                 false);
      }
      const bool is_direct = is_whole_tile(term, result);
      term.dense.enqueue(call.device, arrays, is_direct && !overwrites, call.scratch);
      if (is_direct) continue;
      move_box(call.device, task_.dtype, call.outputs[0].data, tiles_[result], arrays[result],
               term.boxes[result], true);
    }
  }

 private:
  static constexpr std::size_t roles = 3;
  using Boxes = std::array<Box, roles>;

  struct Term {
    DenseConvolution dense;
    Boxes boxes;
    /// Offsets in the scratch, which starts with cuDNN's workspace.
    std::array<Index, roles> staged{};
  };

  Boxes boxes_of(const Channels& channels, Interval filters, const Passage& rows,
                 const Passage& columns) const {
    const Interval samples{0, task_.samples};
    return {Box{samples, channels.inputs, rows.input, columns.input},
            Box{filters, channels.weights, {0, rows.slide.taps}, {0, columns.slide.taps}},
            Box{samples, channels.outputs, rows.output, columns.output}};
  }

  bool is_whole_tile(const Term& term, std::size_t role) const {
    return std::equal(tiles_[role].begin(), tiles_[role].end(), term.boxes[role].begin(),
                      [](Interval a, Interval b) { return a.start == b.start && a.end == b.end; });
  }

  void write_start(const DeviceCall& call) const {
    if (task_.start == SumStart::sum) return gpu::resume_output(call);
    if (task_.start == SumStart::zero) return gpu::fill_zeros(call.device, call.outputs[0]);
    const Lengths lengths = lengths_of(tiles_.back());
    const Index count = elements_of(tiles_.back());
    bias_kernel.launch(call.device, task_.dtype, ceil_div(count, OwnKernel::group_size),
                       {call.outputs[0].data, call.inputs[0].data},
                       {count, lengths[1], lengths[2] * lengths[3]});
  }

  Convolve task_;
  Boxes tiles_;
  std::vector<Term> terms_;
  Index scratch_ = 0;
};

const WorkEntry<Convolve, Convolution> entry;

}  // namespace
}  // namespace tegula::cuda
