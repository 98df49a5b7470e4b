#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include <tegula/tensor.hpp>

#include "graph/op.hpp"

// Linear algebra on stacks of matrices: small ones as a batch, large ones one by one. The axes
// before the last two of all operands broadcast, and lead the shape of each result.

namespace tegula {

/// Whether one task should take each matrix of `x` whole.
bool has_small_matrices(const Tensor& x);

/// What a kernel makes of one matrix.
struct MatrixResult {
  DType dtype;
  Shape shape;
};

/// A kernel that takes one matrix of each operand as its inputs, and has an output for each result.
struct MatrixKernel {
  template <class Arguments>
  MatrixKernel(const Arguments& given, double matrix_flops, Index scratch_bytes = 0)
      : name(Arguments::kernel),
        arguments(packed(given)),
        flops(matrix_flops),
        scratch(scratch_bytes) {}

  std::string_view name;
  Words arguments;
  double flops;
  Index scratch;
};

/// The tiling rule of every op that `run_as_batch` is given. Errors start with that op's name.
Tile tile_batch(TaskBuilder& tasks, Index tile);

/// Runs `kernel` on each matrix, many in a task. Plain matrices are a batch of one.
std::vector<Tensor> run_as_batch(const Op& op, const MatrixKernel& kernel,
                                 std::vector<Tensor> operands,
                                 const std::vector<MatrixResult>& results);

using MatrixFunction = std::function<std::vector<Tensor>(std::vector<Tensor>)>;

/// Calls `function` on each matrix, and stacks its results. Plain matrices go straight through.
std::vector<Tensor> run_one_by_one(std::string_view op, std::vector<Tensor> operands,
                                   const MatrixFunction& function);

/// Its arguments, moved into a vector; braces would copy them.
template <class... Tensors>
std::vector<Tensor> tensors(Tensors... each) {
  std::vector<Tensor> all;
  all.reserve(sizeof...(each));
  (all.push_back(std::move(each)), ...);
  return all;
}

}  // namespace tegula
