#include <tegula/linalg.hpp>
#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "graph/call.hpp"
#include "kernels/triangular.hpp"
#include "ops/delivery.hpp"
#include "ops/linalg/factoring.hpp"
#include "ops/linalg/matrices.hpp"
#include "ops/linalg/stacks.hpp"

namespace tegula {
namespace {

/// Right-looking Cholesky on the lower triangle, one column of tiles at a time.
class CholeskyTiler {
 public:
  explicit CholeskyTiler(TaskBuilder& tasks)
      : tasks_(tasks),
        step_(tasks.step()),
        state_(tasks.state<State>()),
        count_(step_.grid.counts()[0]) {}

  Tile make(Index wanted) {
    if (wanted / count_ < wanted % count_) return state_.zeros.at(tasks_, wanted);
    Delivery delivery(tasks_, wanted);
    while (!delivery.is_done()) {
      const Index k = state_.columns_done++;
      if (k == 0) factor_panel(0);
      for (Index j = k + 1; j < count_; ++j) {
        update_column(j, k);
        if (j == k + 1) factor_panel(j);
      }
      for (Index i = k; i < count_; ++i) delivery.deliver(index(i, k), std::move(a(i, k)));
    }
    return delivery.finish();
  }

 private:
  struct State {
    WorkingTiles tiles;
    ZeroTiles zeros;
    Index columns_done = 0;
  };

  void factor_panel(Index k) {
    const Index width = length(k);
    replace(k, k, FactorCholesky{step_.dtype, width, step_.grid.start(0, k)}, {a(k, k)},
            volume(width, width, width) / 3, panel_importance);
    for (Index i = k + 1; i < count_; ++i) {
      replace(i, k, SolveTriangle{step_.dtype, length(i), width, width, false, false, true},
              {a(i, k), a(k, k)}, volume(length(i), width, width), panel_importance);
    }
  }

  void update_column(Index j, Index k) {
    for (Index i = j; i < count_; ++i) {
      const SubtractProduct update{step_.dtype, length(i), length(j), length(k), true, i == j};
      replace(i, j, update, {a(i, j), a(i, k), a(j, k)},
              (i == j ? 1 : 2) * volume(update.m, update.n, update.k),
              j == k + 1 ? next_column_importance : 0);
    }
  }

  void replace(Index i, Index j, const auto& kernel, TileList inputs, double flops,
               int importance) {
    a(i, j) =
        tasks_.run(kernel, inputs, inputs[0].bytes(),
                   {.flops = flops, .tile = index(i, j), .reuse = 0, .importance = importance});
  }

  Index index(Index i, Index j) const { return i * count_ + j; }
  Index length(Index i) const { return step_.grid.length(0, i); }
  Tile& a(Index i, Index j) { return state_.tiles.at(tasks_, 0, index(i, j)); }

  TaskBuilder& tasks_;
  const Step& step_;
  State& state_;
  Index count_;
};

Tile tile_cholesky(TaskBuilder& tasks, Index tile) { return CholeskyTiler(tasks).make(tile); }

const Op cholesky_op{"cholesky", OpKind::compute, tile_cholesky, read_lower_triangle};
const Op batch_op{"batched cholesky", OpKind::compute, tile_batch};

std::vector<Tensor> factor_one(std::vector<Tensor> operands) {
  const Index side = factoring_side(operands[0].shape(0));
  Tensor a = with_square_tiles(std::move(operands[0]), side);
  Step step{&cholesky_op, a.dtype(), grid_of(a)};
  return tensors(make_node(std::move(step), std::move(a)));
}

Tensor lower_factor(Tensor a) {
  if (a.ndim() == 2 || !has_small_matrices(a)) {
    return std::move(run_one_by_one("cholesky", tensors(std::move(a)), factor_one)[0]);
  }
  const Index n = a.shape(-1);
  const DType dtype = a.dtype();
  return std::move(run_as_batch(batch_op, {FactorCholesky{dtype, n, 0}, volume(n, n, n) / 3},
                                tensors(std::move(a)), {{dtype, {n, n}}})[0]);
}

}  // namespace

Tensor cholesky(Tensor x, CholeskyOptions options) {
  const Call call("cholesky", x, options.upper);
  require_square("cholesky", x);
  x = as_real_matrices("cholesky", std::move(x));
  if (!options.upper) return call.returns(lower_factor(std::move(x)));
  return call.returns(matrix_transpose(lower_factor(matrix_transpose(std::move(x)))));
}

}  // namespace tegula
