#pragma once

#include <string>

#include "session/trace/recording.hpp"

namespace tegula::watching {

/// Writes Chrome's trace event format, which Perfetto opens: a process for each rank.
void write_trace(const std::string& path, const Recording& recording);

}  // namespace tegula::watching
