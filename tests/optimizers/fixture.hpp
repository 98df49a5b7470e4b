#pragma once

#include <string>

#include "tests/support/numbers.hpp"

namespace tegula::testing {

/// One of the tensors that make_fixture.py wrote.
inline Tensor from_pytorch(const std::string& name) { return load(FIXTURE, {.name = name}); }

inline void expect_like_pytorch(const Tensor& x, const std::string& name,
                                double tolerance = 1e-10) {
  SCOPED_TRACE(name);
  const Tensor expected = from_pytorch(name);
  EXPECT_EQ(x.shape(), expected.shape());
  expect_numbers(x, numbers_in(expected), tolerance);
}

}  // namespace tegula::testing
