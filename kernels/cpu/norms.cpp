#include "kernels/norms.hpp"

#include <array>
#include <cmath>
#include <limits>

#include "kernels/cpu/blas.hpp"

namespace tegula {
namespace {

/// Merges `term(element, position)` into the output's `position` for each element. A long run goes
/// by halves, which keeps the error of a sum small. Returns the end of what it read.
template <class T, class Term, class Merge>
struct Fold {
  double over_run(const T* x, Index count, Index position) const {
    constexpr Index lanes = 8;
    if (count > 32 * lanes) {
      const Index half = count / 2 / lanes * lanes;
      return merge(over_run(x, half, position), over_run(x + half, count - half, position));
    }
    double result = start;
    Index i = 0;
    if (count >= lanes) {
      std::array<double, lanes> parts;
      parts.fill(start);
      for (; i + lanes <= count; i += lanes) {
        for (Index j = 0; j < lanes; ++j) parts[j] = merge(parts[j], term(x[i + j], position));
      }
      for (const double part : parts) result = merge(result, part);
    }
    for (; i < count; ++i) result = merge(result, term(x[i], position));
    return result;
  }

  const T* over(const T* x, WordSpan lengths, WordSpan strides, Index position) const {
    if (lengths.size() > 1) {
      for (Index i = 0; i < lengths[0]; ++i) {
        x = over(x, lengths.subspan(1), strides.subspan(1), position + i * strides[0]);
      }
      return x;
    }
    if (strides[0] == 0) {
      output[position] = merge(output[position], over_run(x, lengths[0], position));
    } else {
      for (Index i = 0; i < lengths[0]; ++i) {
        output[position + i] = merge(output[position + i], term(x[i], position + i));
      }
    }
    return x + lengths[0];
  }

  double* output;
  double start;
  Term term;
  Merge merge;
};

template <class T>
void tile_norms(const TileNorms& tile, const T* x, std::span<double> norms) {
  const auto fold = [&]<class Term, class Merge>(std::span<double> output, double start, Term term,
                                                 Merge merge) {
    std::fill(output.begin(), output.end(), start);
    Fold<T, Term, Merge>{output.data(), start, term, merge}.over(x, tile.lengths, tile.strides, 0);
  };
  const auto size = [](double element, Index /*position*/) { return std::abs(element); };
  // The element that counts most becomes about 1. A NaN is passed over here, and met in the sum.
  std::vector<double> scales(norms.size());
  if (tile.power > 0) {
    fold(scales, 0, size, [](double a, double b) { return b > a ? b : a; });
  } else {
    fold(scales, std::numeric_limits<double>::infinity(), size,
         [](double a, double b) { return b < a ? b : a; });
  }
  for (double& scale : scales) {
    if (scale == 0 || std::isinf(scale)) scale = 1;
  }
  if (tile.power == 2) {
    // A power of two rounds nothing, and its inverse is a number too.
    for (double& scale : scales)
      scale = std::ldexp(1.0, -std::clamp(std::ilogb(scale), -1000, 1000));
    const auto square = [&scales](double element, Index position) {
      return (element * scales[position]) * (element * scales[position]);
    };
    fold(norms, 0, square, std::plus<>());
    for (std::size_t i = 0; i < norms.size(); ++i) norms[i] = std::sqrt(norms[i]) / scales[i];
    return;
  }
  const auto raised = [&](double element, Index position) {
    return std::pow(std::abs(element) / scales[position], tile.power);
  };
  fold(norms, 0, raised, std::plus<>());
  for (std::size_t i = 0; i < norms.size(); ++i) {
    norms[i] = std::pow(norms[i], 1 / tile.power) * scales[i];
  }
}

void run_norms(const TileNorms& tile, const KernelCall& call) {
  const std::span norms(call.output<double>(), call.outputs[0].size / sizeof(double));
  if (norms.empty()) return;
  blas::with_real_type(tile.dtype,
                       [&](auto zero) { tile_norms(tile, call.input<decltype(zero)>(0), norms); });
}

const KernelEntry<TileNorms, run_norms> entry;

}  // namespace
}  // namespace tegula
