#pragma once

#include <vector>

#include <tegula/tensor.hpp>

namespace tegula::exec {

/// A value without elements, which is made after every tile of `values` and fails if one does.
///
/// A demand for a run's `end` is the second for that value. It settles in time, but a failure goes
/// to the first alone, and reaches only a thread that waits. A demand for a witness has it.
Tensor witness(const std::vector<Tensor>& values);

}  // namespace tegula::exec
