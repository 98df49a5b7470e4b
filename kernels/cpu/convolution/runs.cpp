#include "kernels/cpu/convolution/runs.hpp"

#include "kernels/cpu/simd_targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/convolution/runs.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace tegula::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::CappedTag<T, run_padding>;
template <class T>
constexpr Index lanes = hn::MaxLanes(Tag<T>());

/// Twelve sums, three vectors and a factor fill the sixteen registers of AVX2.
constexpr Index tall = 4;
constexpr Index wide = 3;

template <Index Rows, Index Vectors, class T>
HWY_INLINE void weigh_block(const FilterRuns& shape, const T* weights, const T* bias,
                            const T* source, T* runs) {
  const Tag<T> tag;
  const Index filter_stride = shape.filter_stride;
  const Index run_stride = shape.run_stride;
  hn::Vec<Tag<T>> sums[Rows][Vectors];
  HWY_UNROLL(4)
  for (Index i = 0; i < Rows; ++i) {
    HWY_UNROLL(4)
    for (Index j = 0; j < Vectors; ++j) sums[i][j] = hn::Set(tag, bias == nullptr ? 0 : bias[i]);
  }
  for (const RunPlace& place : shape.places) {
    hn::Vec<Tag<T>> values[Vectors];
    HWY_UNROLL(4)
    for (Index j = 0; j < Vectors; ++j) {
      values[j] = hn::LoadU(tag, source + place.source + j * lanes<T>);
    }
    HWY_UNROLL(4)
    for (Index i = 0; i < Rows; ++i) {
      const auto factor = hn::Set(tag, weights[i * filter_stride + place.weight]);
      HWY_UNROLL(4)
      for (Index j = 0; j < Vectors; ++j) sums[i][j] = hn::MulAdd(factor, values[j], sums[i][j]);
    }
  }
  HWY_UNROLL(4)
  for (Index i = 0; i < Rows; ++i) {
    HWY_UNROLL(4)
    for (Index j = 0; j < Vectors; ++j) {
      hn::StoreU(sums[i][j], tag, runs + i * run_stride + j * lanes<T>);
    }
  }
}

/// All filters take their turn on a few vectors of the source, which stay in the nearest cache.
template <Index Vectors, class T>
HWY_NOINLINE void weigh_columns(const FilterRuns& shape, const T* weights, const T* bias,
                                const T* source, T* runs) {
  for (Index row = 0; row < shape.filters;) {
    const T* own_weights = weights + row * shape.filter_stride;
    const T* own_bias = bias == nullptr ? nullptr : bias + row;
    T* own_runs = runs + row * shape.run_stride;
    if (row + tall <= shape.filters) {
      weigh_block<tall, Vectors>(shape, own_weights, own_bias, source, own_runs);
      row += tall;
    } else {
      weigh_block<1, Vectors>(shape, own_weights, own_bias, source, own_runs);
      ++row;
    }
  }
}

template <class T>
void weigh(const FilterRuns& shape, const T* weights, const T* bias, const T* source, T* runs) {
  for (Index left = (shape.length + lanes<T> - 1) / lanes<T>; left > 0;) {
    // A lone vector has too few sums to hide their latency, so four go as two and two.
    const Index vectors = left == wide + 1 ? 2 : std::min(left, wide);
    const auto columns = vectors == wide ? weigh_columns<wide, T>
                         : vectors == 2  ? weigh_columns<2, T>
                                         : weigh_columns<1, T>;
    columns(shape, weights, bias, source, runs);
    source += vectors * lanes<T>;
    runs += vectors * lanes<T>;
    left -= vectors;
  }
}

template <Index Rows, Index Places, class T>
HWY_INLINE void multiply_block(const FilterRuns& shape, const RunSamples& samples,
                               const RunPlace* places, const T* source, const T* runs, T* weights) {
  const Tag<T> tag;
  hn::Vec<Tag<T>> sums[Rows][Places];
  HWY_UNROLL(4)
  for (Index i = 0; i < Rows; ++i) {
    HWY_UNROLL(4)
    for (Index j = 0; j < Places; ++j) sums[i][j] = hn::Zero(tag);
  }
  for (Index sample = 0; sample < samples.count; ++sample) {
    for (Index at = 0; at < shape.length; at += lanes<T>) {
      hn::Vec<Tag<T>> values[Places];
      HWY_UNROLL(4)
      for (Index j = 0; j < Places; ++j) values[j] = hn::LoadU(tag, source + places[j].source + at);
      HWY_UNROLL(4)
      for (Index i = 0; i < Rows; ++i) {
        const auto factor = hn::LoadU(tag, runs + i * shape.run_stride + at);
        HWY_UNROLL(4)
        for (Index j = 0; j < Places; ++j) sums[i][j] = hn::MulAdd(factor, values[j], sums[i][j]);
      }
    }
    source += samples.source_stride;
    runs += samples.runs_stride;
  }
  HWY_UNROLL(4)
  for (Index i = 0; i < Rows; ++i) {
    HWY_UNROLL(4)
    for (Index j = 0; j < Places; ++j) {
      weights[i * shape.filter_stride + places[j].weight] +=
          hn::GetLane(hn::SumOfLanes(tag, sums[i][j]));
    }
  }
}

template <Index Rows, class T>
HWY_NOINLINE void multiply_rows(const FilterRuns& shape, const RunSamples& samples, const T* source,
                                const T* runs, T* weights) {
  const RunPlace* place = shape.places.data();
  const RunPlace* end = place + shape.places.size();
  for (; end - place >= wide; place += wide) {
    multiply_block<Rows, wide>(shape, samples, place, source, runs, weights);
  }
  for (; place < end; ++place)
    multiply_block<Rows, 1>(shape, samples, place, source, runs, weights);
}

template <class T>
void multiply(const FilterRuns& shape, const RunSamples& samples, const T* source, const T* runs,
              T* weights) {
  for (Index row = 0; row < shape.filters;) {
    const bool is_tall = row + tall <= shape.filters;
    const auto rows = is_tall ? multiply_rows<tall, T> : multiply_rows<1, T>;
    rows(shape, samples, source, runs + row * shape.run_stride,
         weights + row * shape.filter_stride);
    row += is_tall ? tall : 1;
  }
}

RunLoops<float> float_loops() { return {weigh<float>, multiply<float>}; }
RunLoops<double> double_loops() { return {weigh<double>, multiply<double>}; }

}  // namespace
}  // namespace tegula::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tegula {
HWY_EXPORT(float_loops);
HWY_EXPORT(double_loops);

template <>
RunLoops<float> run_loops() {
  return HWY_DYNAMIC_DISPATCH(float_loops)();
}
template <>
RunLoops<double> run_loops() {
  return HWY_DYNAMIC_DISPATCH(double_loops)();
}
}  // namespace tegula
#endif
