#include "ops/linalg/lu.hpp"

#include <tegula/creation.hpp>
#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "graph/call.hpp"
#include "kernels/lu.hpp"
#include "ops/bundle.hpp"
#include "ops/linalg/factoring.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/stacks.hpp"

namespace tegula {
namespace {

/// How far below the diagonal a tile lies, or for U above it.
Index depth_in_factor(const Step& factor, const Coords& at) {
  return factor.unpacked<bool>() ? at[1] - at[0] : at[0] - at[1];
}

Tile tile_factor(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Coords at = step.grid.coords_of(tile);
  if (depth_in_factor(step, at) < 0) return tasks.state<ZeroTiles>().at(tasks, tile);
  const Grid& both = tasks.operand(0).grid;
  Tile source = tasks.input(0, both.index_of(at));
  if (at[0] != at[1]) return source;
  const SplitFactors split{step.dtype, both.length(0, at[0]), both.length(1, at[1]),
                           step.unpacked<bool>()};
  return tasks.run(split, {source}, step.bytes_of(tile));
}

Index factor_reads(const StepView& view, std::size_t operand, Index tile) {
  return depth_in_factor(view.step(), view.operand(operand).grid.coords_of(tile)) < 0 ? 0 : 1;
}

const Op lu_op{"lu", OpKind::compute, tile_lu};
const Op det_op{"det", OpKind::compute, tile_lu};
const Op factor_op{"lu factor", OpKind::compute, tile_factor, factor_reads};
const Op lu_batch_op{"batched lu", OpKind::compute, tile_batch};
const Op det_batch_op{"batched det", OpKind::compute, tile_batch};

/// A heat takes as many elements as a usual tile has: the fewer heats, the less work is repeated.
Index tiles_per_heat(const Grid& grid) {
  constexpr Index least = 4;
  constexpr Index most = 16;
  return tile_option() ? least : std::clamp(usual_tile_elements / grid.elements_of(0), least, most);
}

Tensor cut_for_lu(Tensor a) {
  // Pivoting makes a panel dearer than Cholesky's, so the tiles are smaller.
  const Index length = std::max(a.shape(0), a.shape(1));
  const Index side = default_device() == DeviceKind::cuda ? 2048 : length <= 6144 ? 256 : 512;
  return with_square_tiles(std::move(a), square_side(length, side));
}

/// What `WholeLu` takes for each matrix of `a`.
MatrixKernel whole_lu(const Tensor& a, WholeLu::Result result) {
  const Index m = a.shape(-2);
  const Index n = a.shape(-1);
  return {WholeLu{a.dtype(), result, m, n}, volume(m, n, std::min(m, n)),
          panel_scratch(a.dtype(), m, n)};
}

/// The tiled rule needs a pivot, so an empty matrix goes as a batch.
bool goes_as_batch(const Tensor& a) {
  return a.shape(-2) == 0 || a.shape(-1) == 0 || (a.ndim() > 2 && has_small_matrices(a));
}

std::vector<Tensor> factor_one(std::vector<Tensor> operands) {
  std::vector<Tensor> parts = factor_tiles(lu_op, std::move(operands[0]));
  const Tensor& both = parts[0];
  const Index pivots = std::min(both.shape(0), both.shape(1));
  const auto factor = [&both](bool upper, const Shape& shape) {
    return make_node({&factor_op, both.dtype(), {shape, both.tile_shape()}, {packed(upper)}}, both);
  };
  return tensors(std::move(parts[1]), factor(false, {both.shape(0), pivots}),
                 factor(true, {pivots, both.shape(1)}));
}

std::vector<Tensor> determinant_of_one(std::vector<Tensor> operands) {
  Tensor a = cut_for_lu(std::move(operands[0]));
  const Grid grid = grid_of(a);
  const std::vector<Part> parts(3, {a.dtype(), {}});
  return make_bundle(det_op, grid, parts, packed(LuSettings{true, tiles_per_heat(grid)}),
                     tensors(std::move(a)));
}

/// The determinant, its sign, and the logarithm of its size.
std::vector<Tensor> determinant(std::string_view op, Tensor a) {
  require_square(op, a);
  a = as_real_matrices(op, std::move(a));
  if (!goes_as_batch(a)) return run_one_by_one(op, tensors(std::move(a)), determinant_of_one);
  const MatrixKernel kernel = whole_lu(a, WholeLu::Result::determinant);
  const std::vector<MatrixResult> results(3, {a.dtype(), {}});
  return run_as_batch(det_batch_op, kernel, tensors(std::move(a)), results);
}

std::vector<Tensor> factors(Tensor a) {
  a = as_real_matrices("lu", std::move(a));
  if (!goes_as_batch(a)) return run_one_by_one("lu", tensors(std::move(a)), factor_one);
  const Index m = a.shape(-2);
  const Index n = a.shape(-1);
  const MatrixKernel kernel = whole_lu(a, WholeLu::Result::factors);
  const std::vector<MatrixResult> results{
      {DType::int64, {m}}, {a.dtype(), {m, std::min(m, n)}}, {a.dtype(), {std::min(m, n), n}}};
  return run_as_batch(lu_batch_op, kernel, tensors(std::move(a)), results);
}

}  // namespace

std::vector<Tensor> factor_tiles(const Op& op, Tensor a) {
  a = cut_for_lu(std::move(a));
  const Grid grid = grid_of(a);
  Tensor permutation = retile(arange(a.shape(0)), {grid.tile()[0]});
  const std::vector<Part> parts{{a.dtype(), grid}, {DType::int64, grid_of(permutation)}};
  return make_bundle(op, grid, parts, packed(LuSettings{false, tiles_per_heat(grid)}),
                     tensors(std::move(a), std::move(permutation)));
}

LuResult lu(Tensor x) {
  const Call call("lu", x);
  std::vector<Tensor> parts = call.returns(factors(std::move(x)));
  return {std::move(parts[0]), std::move(parts[1]), std::move(parts[2])};
}

Tensor det(Tensor x) {
  const Call call("det", x);
  return call.returns(std::move(determinant("det", std::move(x))[0]));
}

SlogdetResult slogdet(Tensor x) {
  const Call call("slogdet", x);
  std::vector<Tensor> parts = determinant("slogdet", std::move(x));
  call.returns_each(parts[1], parts[2]);
  return {std::move(parts[1]), std::move(parts[2])};
}

}  // namespace tegula
