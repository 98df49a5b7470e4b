#pragma once

#include <tegula/options.hpp>

namespace tegula {

/// Refuses files for `stats`, `trace` and `report` that could not be written or are the same.
/// Makes their paths absolute, since the program may change its folder.
void settle_record_files(Options& options);

}  // namespace tegula
