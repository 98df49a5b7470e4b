#include "ops/constant_pool.hpp"

#include <gtest/gtest.h>

#include <cstddef>
#include <memory>
#include <vector>

#include <tegula/tegula.hpp>

#include "base/sizes.hpp"
#include "ops/compiled_function.hpp"

namespace tegula {
namespace {

/// A square of this side takes 4.3 MiB.
constexpr Index side = 750;

/// Each result reads a square that depends on no input. If it is folded, a chain of products is
/// reordered across it, a product reads it, and it is kept from fusing with a reduction.
std::vector<Tensor> read_squares(const std::vector<Tensor>& in) {
  const auto product = [](Index depth) {
    return matmul(uniform({side, depth}, {.seed = 1}), uniform({depth, side}, {.seed = 2}));
  };
  const Tensor& x = in[0];
  return {matmul(x, product(8)), matmul(x, tanh(uniform({side, side}, {.seed = 3}))),
          sum(sin(product(20)) * sum(x), {.axis = 0})};
}

struct Folded {
  Index squares = 0;
  std::vector<std::vector<std::byte>> bits;
};

Folded run_within(Index memory, const std::shared_ptr<ConstantPool>& pool) {
  const Session session({.threads = 1, .memory = memory, .spill_dir = "none", .tile = 100});
  const Tensor x = normal({4, side}, {.seed = 4});
  const CompiledFunction function({{x.dtype(), grid_of(x)}}, read_squares, {.pool = pool});
  Folded folded;
  const Trace& trace = function.trace();
  for (std::size_t i = trace.first_constant; i < trace.input_count; ++i) {
    if (trace.values[i].step->grid.elements() == side * side) ++folded.squares;
  }
  const std::vector<Tensor> outputs = function.run({x}).outputs;
  for (const Tensor& output : outputs) folded.bits.push_back(output.to_bytes());
  return folded;
}

TEST(ConstantPool, FoldsWhatTheBudgetHasRoomForAndChangesNoBit) {
  const Folded without_pool = run_within(256 * mebibyte, nullptr);
  const Folded roomy = run_within(256 * mebibyte, std::make_shared<ConstantPool>());
  const Folded tight = run_within(8 * mebibyte, std::make_shared<ConstantPool>());
  EXPECT_GT(roomy.squares, 0);
  EXPECT_EQ(tight.squares, 0);
  EXPECT_TRUE(roomy.bits == without_pool.bits);
  EXPECT_TRUE(tight.bits == without_pool.bits);
}

}  // namespace
}  // namespace tegula
