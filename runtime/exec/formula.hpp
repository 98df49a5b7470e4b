#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tegula/shape.hpp>

// Finds how a number that differs from probe to probe follows from lengths that a job can read.

namespace tegula::exec {

/// A job's expression for a whole number, and its value at each probe.
struct Quantity {
  std::string text;
  std::vector<Index> values;
  /// The recorded values whose shapes it reads.
  std::vector<std::size_t> sources;
};

struct Formula {
  std::string text;
  std::vector<std::size_t> sources;
};

/// Each gives an expression that has exactly these values, if it finds one.
std::optional<Formula> whole_formula(const std::vector<Index>& values,
                                     const std::vector<Quantity>& lengths);
/// With `is_single`, the number is only used after it has been rounded to float32.
std::optional<Formula> real_formula(const std::vector<double>& values,
                                    const std::vector<Quantity>& lengths, bool is_single);

}  // namespace tegula::exec
