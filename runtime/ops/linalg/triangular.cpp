#include "ops/linalg/triangular.hpp"

#include <tegula/manipulation.hpp>

#include "base/axes.hpp"
#include "graph/build.hpp"
#include "kernels/triangular.hpp"
#include "ops/delivery.hpp"
#include "ops/linalg/factoring.hpp"
#include "ops/linalg/matrices.hpp"

namespace tegula {
namespace {

struct Form {
  bool upper;
  bool unit_diagonal;

  auto fields() { return std::tie(upper, unit_diagonal); }
};

/// So many columns of tiles are solved for together. That holds no more than the triangle does, so
/// a wide right-hand side streams.
Index columns_together(const Grid& grid) { return grid.counts()[0]; }

Tile tile_substitution(TaskBuilder& tasks, Index wanted) {
  const Step& step = tasks.step();
  const Grid& grid = step.grid;
  const auto form = step.unpacked<Form>();
  const Index rows = grid.counts()[0];
  const Index columns = grid.counts()[1];
  const Index first = wanted % columns / columns_together(grid) * columns_together(grid);
  const Index width = std::min(columns_together(grid), columns - first);
  const auto row_at = [&](Index turn) { return form.upper ? rows - 1 - turn : turn; };
  const auto index = [&](Index i, Index j) { return i * columns + first + j; };
  std::vector<Tile> tiles(static_cast<std::size_t>(rows * width));
  const auto x = [&](Index i, Index j) -> Tile& {
    Tile& tile = tiles[static_cast<std::size_t>(i * width + j)];
    if (!tile) tile = tasks.input(1, index(i, j));
    return tile;
  };
  const auto solve_row = [&](Index k) {
    const Tile triangle = tasks.input(0, k * rows + k);
    const Index side = grid.length(0, k);
    for (Index j = 0; j < width; ++j) {
      const SolveTriangle solve{
          step.dtype,         side,  grid.length(1, first + j), side, form.upper,
          form.unit_diagonal, false, grid.start(0, k)};
      x(k, j) = tasks.run(solve, {x(k, j), triangle}, step.bytes_of(index(k, j)),
                          {.flops = volume(side, side, solve.columns),
                           .tile = index(k, j),
                           .reuse = 0,
                           .importance = panel_importance});
    }
  };
  const auto update_row = [&](Index i, Index k, int importance) {
    const Tile factor = tasks.input(0, i * rows + k);
    for (Index j = 0; j < width; ++j) {
      const SubtractProduct update{step.dtype, grid.length(0, i), grid.length(1, first + j),
                                   grid.length(0, k)};
      x(i, j) = tasks.run(update, {x(i, j), factor, x(k, j)}, step.bytes_of(index(i, j)),
                          {.flops = 2 * volume(update.m, update.n, update.k),
                           .tile = index(i, j),
                           .reuse = 0,
                           .importance = importance});
    }
  };

  Delivery delivery(tasks, wanted);
  solve_row(row_at(0));
  for (Index turn = 0; turn < rows; ++turn) {
    const Index k = row_at(turn);
    for (Index later = turn + 1; later < rows; ++later) {
      const bool is_next = later == turn + 1;
      update_row(row_at(later), k, is_next ? next_column_importance : 0);
      if (is_next) solve_row(row_at(later));
    }
    for (Index j = 0; j < width; ++j) delivery.deliver(index(k, j), std::move(x(k, j)));
  }
  return delivery.finish();
}

Index count_reads(const StepView& view, std::size_t operand, Index tile) {
  if (operand == 1) return 1;
  const Grid& grid = view.step().grid;
  const Index below = tile / grid.counts()[0] - tile % grid.counts()[0];
  if (view.step().unpacked<Form>().upper ? below > 0 : below < 0) return 0;
  return ceil_div(grid.counts()[1], columns_together(grid));
}

const Op substitution_op{"solve_triangular", OpKind::compute, tile_substitution, count_reads};

}  // namespace

Tensor substitute_tiles(Tensor t, Tensor b, TriangularOptions options) {
  const Shape& cuts = t.tile_shape();
  const Index side = cuts[0] == cuts[1] ? cuts[0] : factoring_side(t.shape(0));
  const Index widest = std::max(side, tile_sizes().usual / side);
  const Index own = b.tile_shape()[1];
  Step step{&substitution_op,
            b.dtype(),
            {b.shape(), {side, own <= widest ? own : even_cut(b.shape(1), widest)}},
            {packed(Form{options.upper, options.unit_diagonal})}};
  t = with_square_tiles(std::move(t), side);
  b = retile(std::move(b), step.grid.tile());
  return make_node(std::move(step), std::move(t), std::move(b));
}

}  // namespace tegula
