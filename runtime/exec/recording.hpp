#pragma once

#include <functional>
#include <string>
#include <vector>

#include "exec/probe.hpp"
#include "graph/dynamic.hpp"

// The calls that a C++ function makes at one choice of lengths.

namespace tegula::exec {

/// A position among a recording's values.
using ValueNumber = std::size_t;

/// What stands in a call's pattern for a tensor, a number, and a seed that is yet to be chosen.
constexpr char tensor_hole = '\1';
constexpr char number_hole = '\2';
constexpr char seed_hole = '\3';

enum class Role : std::uint8_t { feed, variable, constant, step, output };

struct RecordedCall {
  Role role;
  std::string name;
  /// The call as a job would write it, with holes.
  std::string pattern{};
  /// For each hole, the values that were this very tensor: an op may give its operand back.
  std::vector<std::vector<ValueNumber>> tensors{};
  std::vector<Dynamic> numbers{};
  std::vector<ValueNumber> results{};
  bool gives_tuple = false;
  /// A constant from outside. One that was made inside is set aside, at `aside`.
  Tensor outside{};
  std::size_t aside = 0;
};

struct Recording {
  Findings findings{};
  std::vector<RecordedCall> calls{};
  std::vector<TensorType> values{};
};

Recording record(const std::function<void()>& function, const ProbeLengths& lengths);

}  // namespace tegula::exec
