#pragma once

#include "kernels/cpu/convolution/channels_last/tap_table.hpp"

// The vector loops, whose lanes are channels or filters. A result's bits do not depend on which
// other positions are computed with it.

namespace tegula {

/// Where the sums of consecutive positions go, and what they start from and end with.
struct Destination {
  float* output;
  /// Between positions, in the output and the addend.
  Index stride;
  const float* bias = nullptr;
  const float* addend = nullptr;
  Bounds bounds{};

  Destination at(Index position, Index channel = 0) const {
    const Index offset = position * stride + channel;
    return {output + offset, stride, bias == nullptr ? nullptr : bias + channel,
            addend == nullptr ? nullptr : addend + offset, bounds};
  }
};

/// Panels of filters, which weigh `length` elements of each run, from `offset` on.
struct PanelProduct {
  TapRuns runs;
  Index offset;
  Index length;
  const float* panels;
  Index filters;
};

/// Fetches what follows the panels into the cache as it goes.
void multiply_panels(const PanelProduct& product, const Destination& to);

/// Weighs each channel on its own, by `weights` of (runs, channels).
void weigh_channels(const TapRuns& runs, const float* weights, const Destination& to);
void pool_channels(const TapRuns& runs, Pooling how, const Destination& to);

/// Winograd's terms of some squares: matrices of (squares, channels), `term_stride` apart.
struct TermMatrices {
  float* data;
  Index term_stride;
  Index square_stride;
};

/// The runs are the taps of the squares' inputs.
void transform_inputs(ConvolutionMethod method, const TapRuns& runs, Index channels,
                      const TermMatrices& terms);

/// The part of a square that lies in its image, of `width` positions a row.
struct SquarePart {
  Index rows;
  Index columns;
  Index width;
};

/// Makes the outputs of the first square of `terms`. Says whether all its sums were finite.
bool transform_outputs(ConvolutionMethod method, const TermMatrices& terms, const SquarePart& part,
                       const Destination& to);

/// Squares of 4 × 4 interpolate at 0, ± these, and infinity. They lose fewer digits than 1 and 2.
constexpr float near_point = 0.625F;
constexpr float far_point = 1.5F;

}  // namespace tegula
