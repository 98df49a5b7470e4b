#pragma once

#include <string>

namespace tegula {

/// The kind of device on which the current session's kernels run, as `--device` names it.
std::string current_device();

/// Runs products, elementwise math and sums on every rank's device, and compares the results with
/// known ones. Throws an error that names the first rank that is wrong.
void check_devices();

}  // namespace tegula
