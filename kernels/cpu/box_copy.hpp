#pragma once

#include <cstddef>

#include "base/words.hpp"

namespace tegula {

/// Copies a box of `lengths`. Strides count elements; the source's may be zero or negative.
void copy_box(std::byte* target, WordSpan target_strides, const std::byte* source,
              WordSpan source_strides, WordSpan lengths, Index element_size);

}  // namespace tegula
