#pragma once

#include <string>
#include <vector>

#include "graph/trace.hpp"

namespace tegula::named {

/// A trace's values for people to read, one to a line, with their fused programs written out.
std::string list_trace(const Trace& trace, const std::vector<std::string>& input_names,
                       const std::vector<std::string>& output_names);

}  // namespace tegula::named
