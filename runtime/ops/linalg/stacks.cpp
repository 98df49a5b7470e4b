#include "ops/linalg/stacks.hpp"

#include <tegula/creation.hpp>
#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "graph/build.hpp"
#include "kernels/each_matrix.hpp"
#include "ops/bundle.hpp"
#include "ops/layout.hpp"

namespace tegula {
namespace {

struct Batch {
  std::string_view kernel;
  WordSpan arguments;
  double flops;
  Index scratch;

  auto fields() { return std::tie(kernel, arguments, flops, scratch); }
};

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape matrix_shape(const Tensor& x) { return {x.shape(-2), x.shape(-1)}; }

/// Gives each operand three axes, and returns the shape that the first of them stands for.
Shape flatten_stacks(std::string_view op, std::vector<Tensor>& operands) {
  Shape stack;
  for (const Tensor& x : operands) {
    stack = broadcast_shapes(op, stack, {x.shape().begin(), x.shape().end() - 2});
  }
  for (Tensor& x : operands) {
    const Shape matrix = matrix_shape(x);
    x = reshape(broadcast_to(std::move(x), joined(stack, matrix)),
                joined({element_count(stack)}, matrix));
  }
  return stack;
}

/// Undoes `flatten_stacks`, and brings whole matrices back within `--tile`.
Tensor unflatten(Tensor x, const Shape& stack) {
  const Shape shape = joined(stack, {x.shape().begin() + 1, x.shape().end()});
  x = reshape(std::move(x), shape);
  if (within_tile_limits(grid_of(x))) return x;
  return retile(std::move(x), default_grid(shape).tile());
}

}  // namespace

bool has_small_matrices(const Tensor& x) {
  constexpr Index small_side = 256;
  const Index longest = std::max(x.shape(-2), x.shape(-1));
  if (const std::optional<Index> side = tile_option()) {
    // A small tile must not turn a long stack into as many nodes as it has matrices.
    constexpr Index few_matrices = 16;
    const bool is_long = x.size() > few_matrices * x.shape(-2) * x.shape(-1);
    return longest <= std::max(*side, is_long ? small_side : 0);
  }
  return x.shape(-2) * x.shape(-1) <= small_side * small_side;
}

Tile tile_batch(TaskBuilder& tasks, Index tile) {
  Bundle bundle(tasks, tile);
  const auto batch = tasks.step().unpacked<Batch>();
  const Grid& stack = tasks.operand(0).grid;
  const Index at = bundle.wanted_tile();
  Tiles inputs;
  for (std::size_t i = 0; i < tasks.operand_count(); ++i) inputs.push_back(tasks.input(i, at));
  Coords bytes;
  for (std::size_t i = 0; i < bundle.parts().size(); ++i) bytes.push_back(bundle.bytes_of(i, at));
  Tiles outputs(bytes.size());
  const EachMatrix each{batch.kernel, batch.arguments, stack.length(0, at), stack.start(0, at),
                        stack.shape()[0]};
  tasks.run(each, inputs, span_of(bytes), {outputs.data(), outputs.size()},
            {.flops = batch.flops * static_cast<double>(each.count),
             .follow_inputs = stack.tile_count() == 1,
             .tile = at,
             .scratch = batch.scratch});
  for (std::size_t i = 0; i < outputs.size(); ++i) bundle.deliver(i, at, std::move(outputs[i]));
  return bundle.finish();
}

std::vector<Tensor> run_as_batch(const Op& op, const MatrixKernel& kernel,
                                 std::vector<Tensor> operands,
                                 const std::vector<MatrixResult>& results) {
  const Shape stack = flatten_stacks(op.name, operands);
  const Index count = element_count(stack);
  Index largest = 1;
  for (const Tensor& x : operands) largest = std::max(largest, x.shape(-2) * x.shape(-1));
  for (const MatrixResult& result : results) {
    largest = std::max(largest, element_count(result.shape));
  }
  // Smaller than usual tiles, since each element costs more, and all results exist at once.
  const Index per_tile = even_cut(count, std::max<Index>(1, usual_tile_elements / 4 / largest));
  const auto grid_for = [&](const Shape& one) {
    return Grid(joined({count}, one), joined({per_tile}, one));
  };
  for (Tensor& x : operands) {
    const Grid grid = grid_for(matrix_shape(x));
    x = retile(std::move(x), grid.tile());
  }
  std::vector<Part> parts;
  parts.reserve(results.size());
  for (const MatrixResult& result : results)
    parts.push_back({result.dtype, grid_for(result.shape)});
  std::vector<Tensor> made =
      make_bundle(op, grid_for({}), parts,
                  packed(Batch{kernel.name, kernel.arguments, kernel.flops, kernel.scratch}),
                  std::move(operands));
  for (Tensor& x : made) x = unflatten(std::move(x), stack);
  return made;
}

std::vector<Tensor> run_one_by_one(std::string_view op, std::vector<Tensor> operands,
                                   const MatrixFunction& function) {
  const auto is_plain = [](const Tensor& x) { return x.ndim() == 2; };
  if (std::all_of(operands.begin(), operands.end(), is_plain)) return function(std::move(operands));
  const Shape stack_shape = flatten_stacks(op, operands);
  const auto count = static_cast<std::size_t>(element_count(stack_shape));
  // An empty stack takes its results' shapes and types from one call, whose nodes are dropped.
  std::vector<std::vector<Tensor>> calls(std::max<std::size_t>(count, 1));
  for (Tensor& x : operands) {
    std::vector<Tensor> matrices =
        count == 0 ? tensors(zeros(matrix_shape(x), {x.dtype()})) : unstack(std::move(x));
    for (std::size_t i = 0; i < calls.size(); ++i) calls[i].push_back(std::move(matrices[i]));
  }
  for (std::vector<Tensor>& call : calls) call = function(std::move(call));
  std::vector<Tensor> results(calls[0].size());
  for (std::size_t result = 0; result < results.size(); ++result) {
    const Shape shape = joined(stack_shape, calls[0][result].shape());
    const DType dtype = calls[0][result].dtype();
    std::vector<Tensor> each;
    each.reserve(calls.size());
    for (std::vector<Tensor>& call : calls) each.push_back(std::move(call[result]));
    results[result] = count == 0 ? zeros(shape, {dtype}) : reshape(stack(std::move(each)), shape);
  }
  return results;
}

}  // namespace tegula
