#pragma once

#include "kernels/cpu/convolution/channels_last/loops.hpp"

// Winograd's convolution turns squares of the input, and the filters, into *terms*. Each term of
// the outputs is then one product of matrices, over the channels.

namespace tegula {

/// Returns the samples that it may have got wrong, since the transforms turn an infinity or a NaN
/// into NaNs all over a square.
std::vector<Index> convolve_by_winograd(const ConvolveBands& task, std::span<const TileBytes> bands,
                                        const float* filter_terms, const Destination& to);

Index winograd_scratch(const ConvolveBands& task);

}  // namespace tegula
