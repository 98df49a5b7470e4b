#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <tegula/shape.hpp>

namespace tegula {

constexpr Index kibibyte = 1024;
constexpr Index mebibyte = 1024 * kibibyte;
constexpr Index gibibyte = 1024 * mebibyte;

/// Reads "256MiB", "4G", "1.5 GB" or "4096". Every unit is a power of 1024, as in Slurm.
std::optional<Index> parse_size(std::string_view text);

/// "12 bytes", "3.5 MiB".
std::string describe_size(Index bytes);

}  // namespace tegula
