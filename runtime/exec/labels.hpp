#pragma once

#include <string>
#include <string_view>

#include "job/source.hpp"

// Nobody has seen the job that is written for an imported model, so its errors name a part of the
// model in place of a line. Such a job starts with `labelled_heading`, and each comment on a line
// of its own is the label of the statements below it.

namespace tegula::exec {

constexpr std::string_view labelled_heading = "# Written by Tegula for an imported model.\n";

/// "file: label: cause" for such a job, and otherwise as `Source::locate`.
std::string locate(const job::Source& source, job::Position position, std::string_view cause);

}  // namespace tegula::exec
