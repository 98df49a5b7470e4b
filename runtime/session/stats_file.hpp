#pragma once

#include <string>

#include <tegula/session.hpp>

namespace tegula {

/// As JSON.
std::string stats_text(const Stats& stats);
void write_stats(const std::string& path, const Stats& stats);

}  // namespace tegula
