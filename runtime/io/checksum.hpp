#pragma once

#include <cstdint>
#include <string_view>

#include "io/file.hpp"

namespace tegula::io {

/// xxHash's XXH3, of 64 bits.
std::uint64_t checksum_of(std::string_view bytes, std::uint64_t seed = 0);
std::uint64_t checksum_of(const File& file);

}  // namespace tegula::io
