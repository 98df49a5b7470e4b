#pragma once

#include <string>

#include <tegula/tensor.hpp>

namespace tegula {

/// The kind of device on which the current session's kernels run, as `--device` names it.
std::string current_device();

/// The same value on "cpu", "cuda" or "opencl", or with "auto" on the session's device. An op runs
/// on the session's device unless an operand is on another, and its result lies where it ran. The
/// gradient goes back to the device of `x`. Throws if the device is missing.
[[nodiscard]] Tensor to_device(Tensor x, const std::string& device);

/// The kind of device on which the value lies.
std::string device_of(const Tensor& x);

/// Runs products, elementwise math and sums on every rank's device, and compares the results with
/// known ones. Throws an error that names the first rank that is wrong.
void check_devices();

}  // namespace tegula
