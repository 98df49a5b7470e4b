#pragma once

#include <span>

#include <tegula/shape.hpp>

// The inner loops of convolution, on the *runs* of a `Stage`.

namespace tegula {

/// Loops read and write whole vectors, so a run has room up to a multiple of this many elements.
constexpr Index run_padding = 16;

/// Where one tap of one channel lies in a filter, and where its run starts in a staged sample.
struct RunPlace {
  Index weight;
  Index source;
};

/// `filters` rows of weights, and as many runs of `length` that stand for their outputs.
struct FilterRuns {
  std::span<const RunPlace> places;
  Index length;
  Index filters;
  Index filter_stride;
  Index run_stride;
};

/// Staged samples, and the elements between them in the source and in the outputs' runs.
struct RunSamples {
  Index count;
  Index source_stride;
  Index runs_stride;
};

template <class T>
struct RunLoops {
  /// Sets each filter's run to its bias, unless that is null, plus its weighted runs of `source`.
  void (*weigh)(const FilterRuns& shape, const T* weights, const T* bias, const T* source, T* runs);
  /// Adds to each weight the dot product of its filter's run with its own run of `source`.
  void (*multiply)(const FilterRuns& shape, const RunSamples& samples, const T* source,
                   const T* runs, T* weights);
};

/// For this processor.
template <class T>
RunLoops<T> run_loops();
template <>
RunLoops<float> run_loops();
template <>
RunLoops<double> run_loops();

}  // namespace tegula
