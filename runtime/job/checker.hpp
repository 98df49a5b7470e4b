#pragma once

#include "job/params.hpp"
#include "job/syntax.hpp"

namespace tegula::job {

/// Refuses unknown names, calls that cannot bind, and unknown or missing params. Gives variables
/// their slots, the constants coming first, and calls their functions. Replaces each `param(…)`
/// with its value.
void check(Program& program, const Params& params);

}  // namespace tegula::job
