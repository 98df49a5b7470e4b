#pragma once

#include <algorithm>

#include <tegula/enums.hpp>

#include "kernels/kernel.hpp"

// Windows that slide over tiles of (samples, channels, rows, columns), in float32 or float64.
// A task adds what one tile of the input and one tile of the output have to do with each other, so
// tiles need no halo and may be cut anywhere.

namespace tegula {

/// Positions along an axis of a whole tensor.
struct Interval {
  Index start = 0;
  Index end = 0;

  Index size() const { return std::max<Index>(0, end - start); }
  Interval within(Interval other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  Interval moved(Index by) const { return {start + by, end + by}; }
  auto fields() { return std::tie(start, end); }
};

/// The least `i` for which `i * step` is at least `bound`, which may be negative.
constexpr Index first_step_from(Index bound, Index step) {
  return bound > 0 ? (bound + step - 1) / step : bound / step;
}

/// The `i` for which `origin + i * step` lies in `bounds`.
inline Interval steps_within(Interval bounds, Index origin, Index step) {
  return {first_step_from(bounds.start - origin, step), first_step_from(bounds.end - origin, step)};
}

/// A window along one axis. Its elements are *taps*.
struct Slide {
  Index taps = 1;
  Index stride = 1;
  Index padding = 0;
  Index dilation = 1;

  Index input_at(Index output, Index tap) const {
    return output * stride - padding + tap * dilation;
  }
  /// From the first input that these outputs read to the last, padding included.
  Interval inputs_of(Interval outputs) const {
    return {input_at(outputs.start, 0), input_at(outputs.end - 1, taps - 1) + 1};
  }
  /// The outputs whose windows overlap these inputs.
  Interval outputs_of(Interval inputs) const {
    return steps_within({inputs.start - (taps - 1) * dilation, inputs.end}, -padding, stride);
  }
  auto fields() { return std::tie(taps, stride, padding, dilation); }
};

/// A window, and where the two tiles lie along its axis.
struct Passage {
  Slide slide{};
  Interval input{};
  Interval output{};

  auto fields() { return std::tie(slide, input, output); }
};

/// The three tensors of a convolution. Any two give the third, or its gradient.
enum class ConvolutionRole : std::uint8_t { input, weight, output };

/// What a task adds its term to. A bias or a sum is its first input, and a sum's buffer may be
/// reused.
enum class SumStart : std::uint8_t { zero, bias, sum };

/// Its last inputs are the tiles of the two other roles, in the order of the roles. If `filters` is
/// empty there are none, and the result is its start.
struct Convolve {
  static constexpr std::string_view kernel = "convolve";
  DType dtype{};
  ConvolutionRole result{};
  SumStart start{};
  Index samples = 0;
  Passage rows{};
  Passage columns{};
  Interval input_channels{};
  Interval output_channels{};
  /// The weight's tile along its first two axes. It has all taps.
  Interval filters{};
  Interval filter_channels{};
  Index inputs_per_group = 1;
  Index outputs_per_group = 1;

  auto fields() {
    return std::tie(dtype, result, start, samples, rows, columns, input_channels, output_channels,
                    filters, filter_channels, inputs_per_group, outputs_per_group);
  }
};

/// About the most bytes that the kernel allocates.
Index scratch_of(const Convolve& task);

/// A *choice* is the number of one tap of each window, row by row, as int32.
enum class Pooling : std::uint8_t {
  max,     ///< Input → output.
  choose,  ///< Input and its maxima → the choice of the first of each.
  pick,    ///< Input and a choice → output.
  place,   ///< Output and a choice → input: the adjoint of `pick`.
  sum,     ///< Input → output.
  spread,  ///< Output → input: the adjoint of `sum`.
};

constexpr bool gives_input(Pooling how) { return how == Pooling::place || how == Pooling::spread; }

/// With no tiles to read, the result is that of empty windows.
struct Pool {
  static constexpr std::string_view kernel = "pool";
  DType dtype{};
  Pooling how{};
  bool resumes = false;  ///< Input 0 is the result so far.
  Index planes = 0;
  Passage rows{};
  Passage columns{};

  auto fields() { return std::tie(dtype, how, resumes, planes, rows, columns); }
};

}  // namespace tegula
