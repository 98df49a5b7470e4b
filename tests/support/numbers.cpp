#include "tests/support/numbers.hpp"

#include <cmath>

namespace tegula::testing {

Tensor row(const std::vector<double>& values, DType dtype) {
  return astype(from_vector(values, {std::ssize(values)}), dtype);
}

std::vector<double> numbers_in(Tensor x) {
  return astype(std::move(x), DType::float64).to_vector<double>();
}

void expect_numbers(Tensor x, const std::vector<double>& expected, double tolerance) {
  std::vector<::testing::Matcher<double>> matchers;
  matchers.reserve(expected.size());
  for (const double value : expected) {
    const double margin = std::isfinite(value) ? tolerance * std::abs(value) : 0;
    matchers.emplace_back(::testing::NanSensitiveDoubleNear(value, margin));
  }
  EXPECT_THAT(numbers_in(std::move(x)), ::testing::ElementsAreArray(matchers));
}

}  // namespace tegula::testing
