#pragma once

#include <string>

#include <tegula/session.hpp>

namespace tegula {

void write_stats(const std::string& path, const Stats& stats);

}  // namespace tegula
