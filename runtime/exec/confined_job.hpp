#pragma once

#include <memory>
#include <string_view>

#include "job/syntax.hpp"

// A job that can touch nothing but the compilation under way.

namespace tegula::exec {

/// Points a checked job's calls away from files, standard output and the session's seeds: `load`
/// asks the compilation for a constant, and the rest is refused when it is reached.
void confine(job::Program& program);

/// Parses, checks and confines the text of a compiled job.
std::shared_ptr<const job::Program> parse_confined(std::string_view text,
                                                   std::string_view file_name);

/// Makes the job's calls, and waits for nothing. An error says where in the job it arose.
void make_calls(const job::Program& program);

}  // namespace tegula::exec
