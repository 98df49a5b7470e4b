#pragma once

#include <limits>
#include <vector>

#include <tegula/tegula.hpp>

#include "tests/support/checks.hpp"

namespace tegula::testing {

constexpr double infinite = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A tensor with one axis.
Tensor row(const std::vector<double>& values, DType dtype = DType::float64);

/// Waits for the elements, as float64.
std::vector<double> numbers_in(Tensor x);

/// Checks the elements to a relative `tolerance`. A NaN matches only a NaN.
void expect_numbers(Tensor x, const std::vector<double>& expected, double tolerance = 0);

}  // namespace tegula::testing
