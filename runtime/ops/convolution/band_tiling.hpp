#pragma once

#include "ops/convolution/channels_last.hpp"

// The ops whose values have their channels last.

namespace tegula {

struct BandPooling {
  Slides slides{};
  Pooling how{};

  auto fields() { return std::tie(slides, how); }
};

const Op& band_pooling_op();

/// Its attributes are a `PackFilters`. Its operands and its value are one tile each.
const Op& pack_filters_op();

}  // namespace tegula
