#pragma once

#include <string>

#include "kernels/gpu/launch.hpp"
#include "kernels/map.hpp"
#include "kernels/program.hpp"

// Kernels that are generated from programs.

namespace tegula::gpu {

/// Statements that run `program` and leave its result in the variable `name`. Input `i` is the
/// expression `inputs[i]`. Constants become arguments, so that other values need no other kernel.
std::string program_text(Launch& launch, ProgramView program, std::span<const std::string> inputs,
                         std::string_view name);

/// Statements that compute `width` elements of the box from position `at` on, which is a multiple
/// of `width`. They run `use` for each, with the element as `value` and its number as `member`.
std::string elements_text(Launch& launch, const Map& map, std::span<const TileBytes> inputs,
                          Index width, std::string_view use);

void run_map(Device& device, const Map& map, std::span<const TileBytes> inputs, std::byte* output);

/// Does the same with one kernel for all programs. False if this one is too long for it.
bool interpret_map(Device& device, const Map& map, std::span<const TileBytes> inputs,
                   std::byte* output);

}  // namespace tegula::gpu
