#include <array>

#include "base/axes.hpp"
#include "kernels/cpu/box_copy.hpp"
#include "kernels/cpu/convolution/channels_last/loops.hpp"

namespace tegula {
namespace {

void pack_taps(const PackFilters& task, const float* weight, const float* bias, float* packed) {
  const Index width = task.group_width();
  const Index panel = task.method == ConvolutionMethod::depthwise ? width : panel_width;
  const Index depth = task.channels * task.taps;
  const Index per_group = task.filters / task.groups;
  float* panels = packed + task.groups * width;
  for (Index filter = 0; filter < task.filters; ++filter) {
    const Index place = filter / per_group * width + filter % per_group;
    if (bias != nullptr) packed[place] = bias[filter];
    float* to = panels + place / panel * panel * depth + place % panel;
    for (Index tap = 0; tap < task.taps; ++tap) {
      for (Index channel = 0; channel < task.channels; ++channel, to += panel) {
        *to = weight[filter * depth + channel * task.taps + tap];
      }
    }
  }
}

using Triple = std::array<double, 3>;

double dot(const Triple& a, const Triple& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

/// For each point, what gives its term from three taps: their polynomial there, over the product of
/// the point's distances from the others.
std::vector<Triple> filter_transform(ConvolutionMethod method) {
  const std::vector<double> points =
      square_side(method) == 2
          ? std::vector<double>{0, 1, -1}
          : std::vector<double>{0, near_point, -near_point, far_point, -far_point};
  std::vector<Triple> rows;
  for (const double point : points) {
    double scale = 1;
    for (const double other : points) scale /= other == point ? 1 : point - other;
    rows.push_back({scale, scale * point, scale * point * point});
  }
  rows.push_back({0, 0, 1});
  return rows;
}

void pack_terms(const PackFilters& task, const float* weight, float* packed) {
  const std::vector<Triple> transform = filter_transform(task.method);
  const Index term_size = task.group_width() * task.channels;
  // A panel's terms are gathered first: their places would all fall into one set of the cache.
  std::vector<std::array<float, panel_width>> terms(transform.size() * transform.size());
  for (Index first = 0; first < task.filters; first += panel_width) {
    const Index count = std::min(panel_width, task.filters - first);
    for (Index channel = 0; channel < task.channels; ++channel) {
      for (Index lane = 0; lane < count; ++lane) {
        const float* taps = weight + ((first + lane) * task.channels + channel) * task.taps;
        auto term = terms.begin();
        for (const Triple& down : transform) {
          const Triple row{dot(down, {taps[0], taps[3], taps[6]}),
                           dot(down, {taps[1], taps[4], taps[7]}),
                           dot(down, {taps[2], taps[5], taps[8]})};
          for (const Triple& across : transform) {
            term++->data()[lane] = static_cast<float>(dot(across, row));
          }
        }
      }
      Index place = first * task.channels + channel * panel_width;
      for (const auto& term : terms) {
        std::copy_n(term.data(), count, packed + place);
        place += term_size;
      }
    }
  }
}

void run_pack(const PackFilters& task, const KernelCall& call) {
  auto* packed = call.output<float>();
  std::fill_n(packed, task.elements(), 0.0F);
  if (is_winograd(task.method)) return pack_terms(task, call.input<float>(0), packed);
  pack_taps(task, call.input<float>(0), call.inputs.size() > 1 ? call.input<float>(1) : nullptr,
            packed);
}

void run_transpose(const TransposeSamples& task, const KernelCall& call) {
  const Index matrix = task.rows * task.columns;
  copy_box(call.outputs[0].data, std::array<Word, 3>{matrix, task.columns, 1}, call.inputs[0].data,
           std::array<Word, 3>{matrix, 1, task.rows},
           std::array{task.samples, task.rows, task.columns}, task.element_size);
}

const KernelEntry<PackFilters, run_pack> pack_entry;
const KernelEntry<TransposeSamples, run_transpose> transpose_entry;

}  // namespace

Index PackFilters::group_width() const {
  return method == ConvolutionMethod::depthwise ? filters : round_up(filters / groups, panel_width);
}

Index PackFilters::elements() const {
  const Index depth = is_winograd(method) ? winograd_terms(method) * channels : 1 + taps * channels;
  return groups * group_width() * depth;
}

}  // namespace tegula
