#pragma once

#include <string>

#include "exec/array_writer.hpp"
#include "exec/definition.hpp"

namespace tegula::exec {

/// The constants, and the variables' present values, by the names under which the job loads them.
NamedTensors values_of(const Definition& definition);

/// Refuses a job whose text would not read back.
std::string checked_text(const job::Block& body, std::string_view file_name);

}  // namespace tegula::exec
