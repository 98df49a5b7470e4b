#include <cmath>
#include <limits>
#include <vector>

#include "kernels/convolution.hpp"
#include "kernels/copies.hpp"
#include "kernels/cpu/convolution/halving.hpp"

namespace tegula {
namespace {

using Choice = std::int32_t;

/// Along one axis, the outputs whose tap lies in the input's tile. Positions count within tiles.
struct TapRange {
  Index tap;
  Index input;
  Index output;
  Index count;
};

std::vector<TapRange> tap_ranges(const Passage& passage) {
  const auto& [slide, input, output] = passage;
  std::vector<TapRange> ranges;
  for (Index tap = 0; tap < slide.taps; ++tap) {
    const Interval own = steps_within(input, slide.input_at(0, tap), slide.stride).within(output);
    if (own.size() == 0) continue;
    ranges.push_back(
        {tap, slide.input_at(own.start, tap) - input.start, own.start - output.start, own.size()});
  }
  return ranges;
}

/// Calls `visit(input, output, tap)` with the places in their tiles of each element of each window.
void for_each_tap(const Pool& task, const auto& visit) {
  const std::vector<TapRange> all_rows = tap_ranges(task.rows);
  const std::vector<TapRange> all_columns = tap_ranges(task.columns);
  const Index input_width = task.columns.input.size();
  const Index output_width = task.columns.output.size();
  const Index stride = task.columns.slide.stride;
  for (Index plane = 0; plane < task.planes; ++plane) {
    for (const TapRange rows : all_rows) {
      for (const TapRange columns : all_columns) {
        const auto tap = static_cast<Choice>(rows.tap * task.columns.slide.taps + columns.tap);
        Index input = (plane * task.rows.input.size() + rows.input) * input_width + columns.input;
        Index output =
            (plane * task.rows.output.size() + rows.output) * output_width + columns.output;
        for (Index row = 0; row < rows.count; ++row) {
          for (Index i = 0; i < columns.count; ++i) visit(input + i * stride, output + i, tap);
          input += task.rows.slide.stride * input_width;
          output += output_width;
        }
      }
    }
  }
}

template <class T>
void write_start(const Pool& task, const KernelCall& call) {
  const auto fill = [&call]<class U>(U value) {
    std::fill_n(call.output<U>(), call.outputs[0].size / Index{sizeof(U)}, value);
  };
  if (task.resumes) {
    resume_output(call);
  } else if (task.how == Pooling::choose) {
    fill(std::numeric_limits<Choice>::max());
  } else {
    fill(task.how == Pooling::max ? -std::numeric_limits<T>::infinity() : T{});
  }
}

template <class T>
void pool(const Pool& task, const KernelCall& call) {
  write_start<T>(task, call);
  if (call.inputs.empty()) return;
  const T* from = call.input<T>(task.resumes ? 1 : 0);
  const std::size_t last = call.inputs.size() - 1;
  const T* maxima = call.input<T>(last);
  const auto* choices = call.input<Choice>(last);
  T* to = call.output<T>();
  auto* chosen = call.output<Choice>();
  switch (task.how) {
    case Pooling::max:
      return for_each_tap(task, [=](Index input, Index output, Choice /*tap*/) {
        const T larger = std::max(to[output], from[input]);
        to[output] = std::isnan(from[input]) ? from[input] : larger;
      });
    case Pooling::choose:
      return for_each_tap(task, [=](Index input, Index output, Choice tap) {
        // Arithmetic, since a branch on the data would be mispredicted.
        const Choice is_smaller = from[input] < maxima[output];
        const Choice lost_to_nan = std::isnan(maxima[output]) && !std::isnan(from[input]);
        const Choice barred = (is_smaller | lost_to_nan) * std::numeric_limits<Choice>::max();
        chosen[output] = std::min(chosen[output], tap | barred);
      });
    case Pooling::pick:
      return for_each_tap(task, [=](Index input, Index output, Choice tap) {
        if (choices[output] == tap) to[output] = from[input];
      });
    case Pooling::place:
      return for_each_tap(task, [=](Index input, Index output, Choice tap) {
        const T terms[] = {0, from[output]};
        to[input] += terms[choices[output] == tap];
      });
    case Pooling::sum:
      return for_each_tap(
          task, [=](Index input, Index output, Choice /*tap*/) { to[output] += from[input]; });
    case Pooling::spread:
      return for_each_tap(
          task, [=](Index input, Index output, Choice /*tap*/) { to[input] += from[output]; });
  }
}

void run_pool(const Pool& task, const KernelCall& call) {
  if (call.outputs[0].size == 0 || pool_by_halving(task, call)) return;
  (task.dtype == DType::float32 ? pool<float> : pool<double>)(task, call);
}

const KernelEntry<Pool, run_pool> pool_entry;

}  // namespace
}  // namespace tegula
