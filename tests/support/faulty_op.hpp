#pragma once

#include <tegula/tensor.hpp>

namespace tegula::testing {

/// Registers the ops below, once. Call it before a session starts.
void register_test_ops();

/// A copy of the float64 `x`, whose kernel throws "bad element" on the tile that holds `element`.
Tensor fail_at(Tensor x, double element);

/// A copy of the float64 `x`, whose kernels block until `open_gate`. Closes the gate.
Tensor behind_gate(Tensor x);
void open_gate();
/// How many of those kernels have started since the gate was closed.
int kernels_at_gate();

}  // namespace tegula::testing
