#pragma once

#include <string_view>

namespace tegula {

/// Writes and flushes, or throws.
void write_standard_output(std::string_view text);

}  // namespace tegula
