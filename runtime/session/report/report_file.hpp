#pragma once

#include <string>

#include "session/trace/recording.hpp"

namespace tegula::watching {

/// Writes one HTML page that needs no other file, and stays a few megabytes however long the run.
void write_report(const std::string& path, const Recording& recording);

}  // namespace tegula::watching
