#pragma once

#include "job/syntax.hpp"

namespace tegula::exec {

/// Gives each unseeded random call of a checked job the seed that `tegula run` would give it. Where
/// loops or branches decide that, the job gets a variable that counts them.
void fix_seeds(job::Program& program);

/// Whether a call that gives no seed takes the next of the session's counter.
bool draws_seeds(const Function& function);

/// Whether the session's counter could have given this seed.
bool is_automatic_seed(const Dynamic& number);

/// The seed that an unseeded call would take now.
Index draw_seed();

}  // namespace tegula::exec
