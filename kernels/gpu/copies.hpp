#pragma once

#include "kernels/device.hpp"

namespace tegula::gpu {

/// Strides are in elements, and may be negative, or 0 in the source.
void copy_box(Device& device, std::byte* target, WordSpan target_strides, std::byte* source,
              WordSpan source_strides, WordSpan lengths, Index element_size);

/// Element `i` gets the low bits of `start + i * step`.
void fill_ramp(Device& device, TileBytes tile, Index element_size, Word start, Word step = 0);
void fill_zeros(Device& device, TileBytes tile);

/// Starts output 0 as a copy of an input, unless it took over that input's buffer.
void resume_output(const DeviceCall& call, std::size_t input = 0);
/// Starts output 0 as input 0, or else as zeros.
void start_sums(const DeviceCall& call, bool resumes);

}  // namespace tegula::gpu
