#include <hwy/aligned_allocator.h>

#include "base/axes.hpp"
#include "kernels/copies.hpp"
#include "kernels/cpu/convolution/stage.hpp"

namespace tegula {
namespace {

/// So many filters' runs are made before they are copied out.
constexpr Index most_filters_at_once = 32;

template <class T>
hwy::AlignedFreeUniquePtr<T[]> zeroed(Index count) {
  auto buffer = hwy::AllocateAligned<T>(static_cast<std::size_t>(count + 1));
  if (!buffer) throw std::bad_alloc();
  std::fill_n(buffer.get(), count, T{});
  return buffer;
}

/// The outputs that read the input's tile. A step along the axis moves `weight_stride` in a filter.
TapLine forward_line(const Passage& passage, Index weight_stride) {
  const auto& [slide, input, output] = passage;
  const Interval made = slide.outputs_of(input).within(output);
  TapLine line{made.size(), slide.stride, input.size(), {}, made.start - output.start, 1};
  for (Index tap = 0; tap < slide.taps; ++tap) {
    line.taps.push_back({tap * weight_stride, slide.input_at(made.start, tap) - input.start});
  }
  return line;
}

/// The inputs that the output's tile reads. Those a stride apart share their taps, and so a line.
std::vector<TapLine> backward_lines(const Passage& passage, Index weight_stride) {
  const auto& [slide, input, output] = passage;
  const Interval made = slide.inputs_of(output).within(input);
  std::vector<TapLine> lines;
  for (Index first = made.start; first < std::min(made.end, made.start + slide.stride); ++first) {
    const Index count = ceil_div(made.end - first, slide.stride);
    TapLine line{count, 1, output.size(), {}, first - input.start, slide.stride};
    for (Index tap = slide.taps; tap-- > 0;) {
      const Index distance = first - slide.input_at(output.start, tap);
      if (distance % slide.stride != 0) continue;
      line.taps.push_back({tap * weight_stride, distance / slide.stride});
    }
    lines.push_back(std::move(line));
  }
  return lines;
}

/// The channels of one group that all three tiles have, and the first of them in the weight's tile.
struct GroupPart {
  Interval inputs;
  Interval outputs;
  Index weight;
};

std::vector<GroupPart> group_parts(const Convolve& task) {
  const Index taps = task.rows.slide.taps * task.columns.slide.taps;
  const Interval filters = task.filters.within(task.output_channels);
  std::vector<GroupPart> parts;
  for (Index first = filters.start; first < filters.end;) {
    const Index group = first / task.outputs_per_group;
    const Interval outputs{first, std::min(filters.end, (group + 1) * task.outputs_per_group)};
    const Interval weighted = task.filter_channels.moved(group * task.inputs_per_group);
    const Interval inputs = weighted.within(task.input_channels);
    const Index weight = (first - task.filters.start) * weighted.size() + inputs.start;
    if (inputs.size() > 0) parts.push_back({inputs, outputs, (weight - weighted.start) * taps});
    first = outputs.end;
  }
  return parts;
}

/// Whether the term writes each element of the result once, so that nothing need be there before.
bool covers_result(const Convolve& task, const std::vector<GroupPart>& parts) {
  if (task.result == ConvolutionRole::weight || parts.empty()) return false;
  const bool is_forward = task.result == ConvolutionRole::output;
  Index channels = 0;
  for (const GroupPart& part : parts) channels += (is_forward ? part.outputs : part.inputs).size();
  const auto covers = [is_forward](const Passage& passage) {
    const auto& [slide, input, output] = passage;
    return is_forward ? slide.outputs_of(input).within(output).size() == output.size()
                      : slide.inputs_of(output).within(input).size() == input.size();
  };
  return channels == (is_forward ? task.output_channels : task.input_channels).size() &&
         covers(task.rows) && covers(task.columns);
}

void for_each_piece(const TapLine& rows, const TapLine& columns, Index position_bytes,
                    const auto& work) {
  if (rows.count == 0 || columns.count == 0) return;
  const PieceSize size = piece_size(rows, columns, position_bytes);
  for (Index top = 0; top < rows.count; top += size.rows) {
    for (Index left = 0; left < columns.count; left += size.columns) {
      work(rows.part(top, size.rows), columns.part(left, size.columns));
    }
  }
}

template <class T>
class Convolution {
 public:
  Convolution(const Convolve& task, const KernelCall& call)
      : task_(task),
        call_(call),
        taps_(task.rows.slide.taps * task.columns.slide.taps),
        filter_size_(task.filter_channels.size() * taps_) {}

  void run() {
    const std::vector<GroupPart> parts = group_parts(task_);
    adds_ = task_.start == SumStart::sum || !covers_result(task_, parts);
    if (adds_) write_start();
    for (const GroupPart& part : parts) {
      const T* first = call_.input<T>(call_.inputs.size() - 2);
      const T* second = call_.input<T>(call_.inputs.size() - 1);
      T* result = call_.output<T>();
      if (task_.result == ConvolutionRole::output) {
        make_output(part, inputs(first, part), second + part.weight, outputs(result, part));
      } else if (task_.result == ConvolutionRole::input) {
        make_input(inputs(result, part), first + part.weight, outputs(second, part));
      } else {
        make_weight(inputs(first, part), result + part.weight, outputs(second, part));
      }
    }
  }

 private:
  /// Weights, with the elements between those of neighbouring results and of neighbouring sources.
  struct Weights {
    const T* data;
    Index result_stride;
    Index source_stride;
    const T* bias;
  };

  template <class U>
  static Planes<U> planes(U* tile, Interval all, Interval own, Interval rows, Interval columns) {
    const Index plane = rows.size() * columns.size();
    return {tile + (own.start - all.start) * plane, own.size(), all.size() * plane, plane,
            columns.size()};
  }
  template <class U>
  Planes<U> inputs(U* tile, const GroupPart& part) const {
    return planes(tile, task_.input_channels, part.inputs, task_.rows.input, task_.columns.input);
  }
  template <class U>
  Planes<U> outputs(U* tile, const GroupPart& part) const {
    return planes(tile, task_.output_channels, part.outputs, task_.rows.output,
                  task_.columns.output);
  }

  void write_start() const {
    T* result = call_.output<T>();
    if (task_.start == SumStart::sum) {
      resume_output(call_);
    } else if (task_.start == SumStart::zero) {
      std::fill_n(result, call_.outputs[0].size / Index{sizeof(T)}, T{});
    } else {
      const Index plane = task_.rows.output.size() * task_.columns.output.size();
      const Index channels = task_.output_channels.size();
      for (Index i = 0; i < task_.samples * channels; ++i) {
        std::fill_n(result + i * plane, plane, call_.input<T>(0)[i % channels]);
      }
    }
  }

  void make_output(const GroupPart& part, const Planes<const T>& x, const T* weight,
                   const Planes<T>& y) const {
    const T* bias = adds_ || task_.start != SumStart::bias
                        ? nullptr
                        : call_.input<T>(0) + (part.outputs.start - task_.output_channels.start);
    correlate(forward_line(task_.rows, task_.columns.slide.taps), forward_line(task_.columns, 1), x,
              {weight, filter_size_, taps_, bias}, y);
  }

  void make_input(const Planes<T>& x, const T* weight, const Planes<const T>& y) const {
    for (const TapLine& rows : backward_lines(task_.rows, task_.columns.slide.taps)) {
      for (const TapLine& columns : backward_lines(task_.columns, 1)) {
        correlate(rows, columns, y, {weight, taps_, filter_size_, nullptr}, x);
      }
    }
  }

  void correlate(const TapLine& all_rows, const TapLine& all_columns, const Planes<const T>& source,
                 const Weights& weights, const Planes<T>& target) const {
    const auto work = [&](const TapLine& rows, const TapLine& columns) {
      const Stage stage(rows, columns, source.channels, weights.source_stride);
      // With few terms to a sum, it is the runs that should stay in the nearest cache.
      const Index at_once = stage.places().size() < 32 ? 4 : most_filters_at_once;
      FilterRuns shape{stage.places(), stage.run_length(), 0, weights.result_stride,
                       stage.run_stride()};
      const auto staged = zeroed<T>(stage.elements());
      const auto runs = zeroed<T>(std::min(at_once, target.channels) * shape.run_stride);
      for (Index sample = 0; sample < task_.samples; ++sample) {
        stage.fill(source, sample, staged.get());
        for (Index first = 0; first < target.channels; first += at_once) {
          shape.filters = std::min(at_once, target.channels - first);
          loops_.weigh(shape, weights.data + first * weights.result_stride,
                       weights.bias == nullptr ? nullptr : weights.bias + first, staged.get(),
                       runs.get());
          for (Index i = 0; i < shape.filters; ++i) {
            deliver(runs.get() + i * shape.run_stride, stage.pitch(), rows, columns,
                    target.at(sample, first + i), target.row_stride);
          }
        }
      }
    };
    for_each_piece(all_rows, all_columns, source.channels * Index{sizeof(T)}, work);
  }

  void deliver(const T* run, Index pitch, const TapLine& rows, const TapLine& columns, T* plane,
               Index row_stride) const {
    const Index count = columns.count;
    const Index step = columns.target_step;
    for (Index i = 0; i < rows.count; ++i, run += pitch) {
      T* row = plane + (rows.target + i * rows.target_step) * row_stride + columns.target;
      if (adds_) {
        for (Index j = 0; j < count; ++j) row[j * step] += run[j];
      } else {
        copy_row(run, 1, count, row, step);
      }
    }
  }

  /// The outputs are staged too, with zeros in the unused places of their runs. Several samples at
  /// a time make up for the cost of ending a dot product.
  void make_weight(const Planes<const T>& x, T* weight, const Planes<const T>& y) const {
    const auto work = [&](const TapLine& rows, const TapLine& columns) {
      const Stage stage(rows, columns, x.channels, taps_);
      const FilterRuns shape{stage.places(), stage.run_length(), y.channels, filter_size_,
                             stage.run_stride()};
      RunSamples samples{0, stage.elements(), y.channels * shape.run_stride};
      const Index sample_bytes = (samples.source_stride + samples.runs_stride) * Index{sizeof(T)};
      const Index at_once = std::min(
          {ceil_div(staged_bytes, sample_bytes), ceil_div(768, shape.length), task_.samples});
      const auto staged = zeroed<T>(at_once * samples.source_stride);
      const auto runs = zeroed<T>(at_once * samples.runs_stride);
      for (Index first = 0; first < task_.samples; first += at_once) {
        samples.count = std::min(at_once, task_.samples - first);
        for (Index i = 0; i < samples.count; ++i) {
          stage.fill(x, first + i, staged.get() + i * samples.source_stride);
          for (Index channel = 0; channel < y.channels; ++channel) {
            const T* from = y.at(first + i, channel) + rows.target * y.row_stride + columns.target;
            T* to = runs.get() + i * samples.runs_stride + channel * shape.run_stride;
            for (Index row = 0; row < rows.count; ++row) {
              copy_row(from + row * y.row_stride, 1, columns.count, to + row * stage.pitch(), 1);
            }
          }
        }
        loops_.multiply(shape, samples, staged.get(), runs.get(), weight);
      }
    };
    for_each_piece(forward_line(task_.rows, task_.columns.slide.taps),
                   forward_line(task_.columns, 1), (x.channels + y.channels) * Index{sizeof(T)},
                   work);
  }

  const Convolve& task_;
  const KernelCall& call_;
  RunLoops<T> loops_ = run_loops<T>();
  Index taps_;
  Index filter_size_;
  bool adds_ = false;
};

void run_convolve(const Convolve& task, const KernelCall& call) {
  if (call.outputs[0].size == 0) return;
  if (task.dtype == DType::float32) {
    Convolution<float>(task, call).run();
  } else {
    Convolution<double>(task, call).run();
  }
}

const KernelEntry<Convolve, run_convolve> convolve_entry;

}  // namespace

Index scratch_of(const Convolve& task) {
  const TapLine rows = forward_line(task.rows, 1);
  const TapLine columns = forward_line(task.columns, 1);
  if (task.filters.size() == 0 || rows.count == 0 || columns.count == 0) return 0;
  const Index inputs = std::min(task.filter_channels.size(), task.input_channels.size());
  const Index outputs =
      std::min({task.filters.size(), task.output_channels.size(), task.outputs_per_group});
  const Index channels = task.result == ConvolutionRole::output  ? inputs
                         : task.result == ConvolutionRole::input ? outputs
                                                                 : inputs + outputs;
  const Index size = size_of(task.dtype);
  const PieceSize piece = piece_size(rows, columns, channels * size);
  const Stage one(rows.part(0, piece.rows), columns.part(0, piece.columns), 1, 0);
  const Index staged =
      channels * (one.elements() * size + static_cast<Index>(one.places().size_bytes()));
  if (task.result == ConvolutionRole::weight) {
    return std::min(task.samples * staged, staged + staged_bytes);
  }
  return staged + std::min(most_filters_at_once, inputs + outputs) * one.run_stride() * size;
}

}  // namespace tegula
