#pragma once

#include <functional>
#include <random>
#include <vector>

#include <tegula/tegula.hpp>

#include "tests/support/checks.hpp"

// Plain loops on the host, against which the ops that move elements about are checked.

namespace tegula::testing {

using Position = std::vector<Index>;

/// A tensor of whole numbers on the host.
struct Model {
  /// Calls `element` for each position, in row-major order.
  Model(Shape lengths, const std::function<Index(Position)>& element);

  Index operator()(const Position& position) const;

  Shape shape;
  std::vector<Index> elements;
};

/// `first`, `first + 1`, … in row-major order.
Model numbered(const Shape& shape, Index first = 1);

/// Makes random choices within one session of a sweep.
class Sweep {
 public:
  explicit Sweep(unsigned seed) : random_(seed) {}

  Index between(Index lowest, Index highest);
  /// From `least_axes` to four axes, some of them empty or of length 1.
  Shape shape(Index least_axes = 0);
  /// Of any sign.
  Index axis_of(const Shape& shape) { return between(-std::ssize(shape), std::ssize(shape) - 1); }
  /// The model as an int64 tensor, with the default cuts or random ones.
  Tensor tensor(const Model& model);

 private:
  std::mt19937 random_;
};

/// Runs `body` `rounds` times in each of several sessions, which differ in tile size and ranks.
void sweep(int rounds, const std::function<void(Sweep&)>& body);

/// Checks shape and elements, and that each op on the way declares exactly the reads it makes.
void expect_model(Tensor actual, const Model& expected);

/// How many tasks the last op of `x` emits.
Index tasks_of_last_op(const Tensor& x);

inline std::size_t from_front(Index axis, const Shape& shape) {
  return static_cast<std::size_t>(axis < 0 ? axis + std::ssize(shape) : axis);
}

}  // namespace tegula::testing
