#pragma once

namespace tegula {

/// Whether the program runs under a `Planner`, so that whatever it reads of a tensor is made up.
bool is_planning();

}  // namespace tegula
