#pragma once

#include <limits>

#include "kernels/convolution.hpp"

// Convolution and pooling for inference on the CPU, on float32 tiles of (samples, rows, columns,
// channels). A tile is a *band*: it has whole rows. A task's last inputs are all the bands that its
// windows reach, so it makes its result in one go.

namespace tegula {

/// Transposes each of `samples` matrices, which moves the channels last or back.
struct TransposeSamples {
  static constexpr std::string_view kernel = "transpose_samples";
  Index element_size = 0;
  Index samples = 0;
  /// Of a matrix of the result.
  Index rows = 0;
  Index columns = 0;

  auto fields() { return std::tie(element_size, samples, rows, columns); }
};

/// The windows of a task. `rows.input` spans its bands, and what lies outside them is padding.
struct BandWindows {
  Index samples = 0;
  Passage rows{};
  Passage columns{};
  Index channels = 0;

  Index taps() const { return rows.slide.taps * columns.slide.taps; }
  Index positions_per_sample() const { return rows.output.size() * columns.output.size(); }
  Index positions() const { return samples * positions_per_sample(); }
  auto fields() { return std::tie(samples, rows, columns, channels); }
};

/// So many filters lie side by side in a *panel*, on any processor. Kernels that work along the
/// channels need at least as many.
constexpr Index panel_width = 16;

enum class ConvolutionMethod : std::uint8_t {
  direct,
  depthwise,  ///< One filter for each channel.
  // For one group of 3 × 3 filters with no stride or dilation: squares of 2 × 2 or 4 × 4 outputs.
  winograd_2,
  winograd_4,
};

constexpr bool is_winograd(ConvolutionMethod method) {
  return method >= ConvolutionMethod::winograd_2;
}
constexpr Index square_side(ConvolutionMethod method) {
  return method == ConvolutionMethod::winograd_4 ? 4 : 2;
}
/// The elements of a transformed square or filter.
constexpr Index winograd_terms(ConvolutionMethod method) {
  return (square_side(method) + 2) * (square_side(method) + 2);
}

/// Lays out a weight of (filters, channels, taps), and a bias if there is a second input.
/// - `direct`: the bias, then panels of (taps, channels, `panel_width`). Each group is filled up to
///   whole panels with zeros, in both.
/// - `depthwise`: the bias, then (taps, filters), as one group.
/// - Winograd's: for each term, panels of (channels, `panel_width`). There is no bias.
struct PackFilters {
  static constexpr std::string_view kernel = "pack_filters";
  ConvolutionMethod method{};
  Index filters = 0;
  Index channels = 0;
  Index taps = 0;
  Index groups = 1;

  /// The filters of a group, with the zeros that follow them.
  Index group_width() const;
  Index elements() const;
  auto fields() { return std::tie(method, filters, channels, taps, groups); }
};

/// `minimum(maximum(x, low), high)`, with the bits of those ops. Neither is a NaN.
struct Bounds {
  static constexpr float none = std::numeric_limits<float>::infinity();
  float low = -none;
  float high = none;

  bool has_low() const { return low != -none; }
  bool has_high() const { return high != none; }
  auto fields() { return std::tie(low, high); }
};

/// What follows a convolution before its result is stored: a sum with another tensor, then bounds.
struct ConvolutionEpilogue {
  bool adds = false;
  Bounds bounds{};

  auto fields() { return std::tie(adds, bounds); }
};

/// Its first input is the packed filters. Winograd's methods take the `direct` ones, and then their
/// own. The epilogue's addend comes next, if there is one.
struct ConvolveBands {
  static constexpr std::string_view kernel = "convolve_bands";
  BandWindows windows{};
  ConvolutionMethod method{};
  Index filters = 0;
  Index groups = 1;
  ConvolutionEpilogue epilogue{};

  auto fields() { return std::tie(windows, method, filters, groups, epilogue); }
};

/// `how` is `max` or `sum`.
struct PoolBands {
  static constexpr std::string_view kernel = "pool_bands";
  BandWindows windows{};
  Pooling how{};

  auto fields() { return std::tie(windows, how); }
};

/// About the most bytes that the kernels allocate.
Index scratch_of(const ConvolveBands& task);
Index scratch_of(const PoolBands& task);

}  // namespace tegula
