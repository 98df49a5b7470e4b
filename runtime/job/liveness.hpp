#pragma once

#include "job/syntax.hpp"

namespace tegula::job {

/// Marks where each variable's value dies, so that the interpreter holds no handle that nothing
/// will read: a live handle keeps a large value whole in memory. `program` must be checked.
/// `results` are read after its end.
void mark_last_uses(Program& program, const Slots& results);

}  // namespace tegula::job
