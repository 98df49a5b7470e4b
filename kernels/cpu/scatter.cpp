#include "kernels/scatter.hpp"

#include "base/fail.hpp"
#include "kernels/copies.hpp"
#include "kernels/cpu/indexed.hpp"

namespace tegula {
namespace {

template <class T>
void add_values(const ScatterAdd scatter, const T* values, const Index* indices, T* output) {
  const HeldPart part{scatter.output_start, scatter.output_length, scatter.axis_length};
  for_each_indexed(scatter.values, scatter.shared, indices, part,
                   [=](Index from, Index to, Index count) {
                     for (Index i = 0; i < count; ++i) output[to + i] += values[from + i];
                   });
}

void run_scatter(const ScatterAdd& scatter, const KernelCall& call) {
  const std::size_t last = call.inputs.size() - 1;
  const std::span indices(call.input<Index>(last), call.inputs[last].size / sizeof(Index));
  // The gather that these indices served may never run, so they are checked here too.
  for (const Index index : indices) {
    if (index < -scatter.axis_length || index >= scatter.axis_length) {
      refuse("index {} is out of range for an axis of length {}", index, scatter.axis_length);
    }
  }
  start_sums(call, scatter.resumes);
  if (scatter.dtype == DType::float64) {
    add_values(scatter, call.input<double>(last - 1), indices.data(), call.output<double>());
  } else {
    add_values(scatter, call.input<float>(last - 1), indices.data(), call.output<float>());
  }
}

void run_mark(const MarkLabels& mark, const KernelCall& call) {
  const auto [outer, length, inner] = mark.output;
  const auto* next = call.input<Index>(0);
  auto* marks = call.output<std::uint8_t>();
  std::fill_n(marks, call.outputs[0].size, 0);
  for (Index block = 0; block < outer; ++block, marks += length * inner) {
    for (Index k = 0; k < inner; ++k) {
      const Index label = *next++;
      if (label < 0 || label >= mark.classes) {
        refuse("label {} is out of range for {} classes", label, mark.classes);
      }
      const Index row = label - mark.first_class;
      if (row >= 0 && row < length) marks[row * inner + k] = 1;
    }
  }
}

const KernelEntry<ScatterAdd, run_scatter> scatter_entry;
const KernelEntry<MarkLabels, run_mark> mark_entry;

}  // namespace
}  // namespace tegula
