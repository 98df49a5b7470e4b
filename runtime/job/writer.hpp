#pragma once

#include <string>

#include "job/syntax.hpp"

// From syntax back to text.

namespace tegula::job {

/// Text that parses to the same statements. Comments and layout are not kept.
std::string write_block(const Block& block);

/// An expression with exactly this value, which holds no tensor.
std::string write_literal(const Dynamic& value);

}  // namespace tegula::job
