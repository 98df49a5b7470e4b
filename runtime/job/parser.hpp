#pragma once

#include <string_view>

#include "job/syntax.hpp"

namespace tegula::job {

/// Reads a job, without looking its names up. Whatever the bytes, it returns or throws an `Error`
/// of kind `bad_input`. It links against `runtime/base` alone.
Program parse(std::string_view text, std::string_view file_name);

}  // namespace tegula::job
