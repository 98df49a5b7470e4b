#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tegula::io {

/// In lower case and with its dot: ".npy".
std::string extension_of(std::string_view path);

/// The order in which runs of digits count as numbers: "part2" before "part10".
bool naturally_before(std::string_view a, std::string_view b);

/// The matches of a shell pattern, in natural order; there must be one. A path that exists, or
/// that is no pattern, stands for itself.
std::vector<std::string> expand_pattern(const std::string& pattern);

}  // namespace tegula::io
