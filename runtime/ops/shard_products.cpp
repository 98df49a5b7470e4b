#include "ops/shard_products.hpp"

#include <tegula/manipulation.hpp>

#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/product.hpp"
#include "kernels/slab_products.hpp"
#include "ops/delivery.hpp"
#include "ops/layout.hpp"
#include "ops/sharding.hpp"

namespace tegula {
namespace {

Tile tile_applied(TaskBuilder& tasks, Index tile) {
  const Step& step = tasks.step();
  const Grid& weight = tasks.operand(1).grid;
  Tiles inputs{tasks.input(0, tile)};
  for (Index slab = 0; slab < weight.tile_count(); ++slab) inputs.push_back(tasks.input(1, slab));
  const Index rows = step.grid.elements_of(tile) / step.grid.shape().back();
  const TimesSlabs product{step.dtype, rows, weight.shape()[0], weight.shape()[1],
                           step.unpacked<bool>()};
  // The weight's slabs outweigh a shard, and would draw all the shards to their own ranks.
  return tasks.run(product, inputs, step.bytes_of(tile),
                   {.flops = 2 * static_cast<double>(rows * weight.elements()),
                    .rank = step.grid.tile_count() > 1 ? tasks.owner_of(tile) : no_rank});
}

Index applied_reads(const StepView& view, std::size_t operand, Index /*tile*/) {
  return operand == 0 ? 1 : view.step().grid.tile_count();
}

const Op applied_op{"matmul_slabs", OpKind::compute, tile_applied, applied_reads};

/// Adds the shards' products on a fixed tree, whose lowest levels join shards that are far apart:
/// with cyclic owners, those of one rank. Sums of different ranks meet at the slab's owner.
class ShardSum {
 public:
  explicit ShardSum(TaskBuilder& tasks)
      : tasks_(tasks), step_(tasks.step()), shards_(tasks.operand(0).grid) {}

  /// Every slab of the sum over the shards `first`, `first + stride`, ….
  Tiles over(Index first, Index stride) {
    if (first + stride >= shards_.tile_count()) return terms({first});
    const RankLayout ranks = tasks_.layout();
    const bool is_on_one_rank = stride % (ranks.rows * ranks.columns) == 0;
    // A lone rank keeps them apart, for its threads.
    if (is_on_one_rank && ranks.rows * ranks.columns > 1 && can_join(first, stride)) {
      return terms({first, first + stride});
    }
    Tiles sums = over(first, 2 * stride);
    Tiles others = over(first + stride, 2 * stride);
    const bool stays = is_on_one_rank || sums.size() == 1;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const auto slab = static_cast<Index>(i);
      sums[i] = tasks_.run(AddProducts{step_.dtype}, {std::move(sums[i]), std::move(others[i])},
                           step_.bytes_of(slab),
                           {.follow_inputs = true,
                            .rank = stays ? no_rank : tasks_.owner_of(slab),
                            .tile = slab,
                            .reuse = 0});
    }
    return sums;
  }

 private:
  /// Whether the sum has two terms that one task can make, which spares a pass over the gradient.
  bool can_join(Index first, Index stride) const {
    const Index rows = shards_.length(0, first);
    return first + 2 * stride >= shards_.tile_count() && rows <= most_added_rows &&
           shards_.length(0, first + stride) == rows;
  }

  Tiles terms(std::initializer_list<Index> shards) {
    const Index shard = *shards.begin();
    Tiles factors;
    for (const Index each : shards) {
      factors.push_back(tasks_.input(0, each));
      factors.push_back(tasks_.input(1, each));
    }
    const Grid& grid = step_.grid;
    Coords bytes;
    for (Index slab = 0; slab < grid.tile_count(); ++slab) bytes.push_back(step_.bytes_of(slab));
    Tiles slabs(bytes.size());
    const Index rows = shards_.length(0, shard);
    const RankLayout ranks = tasks_.layout();
    tasks_.run(IntoSlabs{step_.dtype, rows, grid.shape()[0], grid.shape()[1]}, factors,
               span_of(bytes), {slabs.data(), slabs.size()},
               {.flops = 2 * static_cast<double>(std::ssize(shards) * rows * grid.elements()),
                .rank = static_cast<Rank>(shard % (ranks.rows * ranks.columns))});
    return slabs;
  }

  TaskBuilder& tasks_;
  const Step& step_;
  const Grid& shards_;
};

Tile tile_summed(TaskBuilder& tasks, Index tile) {
  Tiles slabs = ShardSum(tasks).over(0, 1);
  Delivery delivery(tasks, tile);
  for (Index slab = 0; slab < std::ssize(slabs); ++slab) {
    delivery.deliver(slab, std::move(slabs[static_cast<std::size_t>(slab)]));
  }
  return delivery.finish();
}

const Op summed_op{"matmul_shards", OpKind::compute, tile_summed};

bool has_whole_rows(const Tensor& x) { return grid_of(x).counts().back() == 1; }

Tensor apply_weight(const Tensor& x, const Factor& weight) {
  Shape shape = x.shape();
  Shape tile = x.tile_shape();
  shape.back() = tile.back() = weight.columns();
  Grid grid(std::move(shape), std::move(tile));
  if (!is_kept_in_slabs(weight.tensor.shape()) || !within_tile_limits(grid)) return {};
  return make_node({&applied_op, x.dtype(), std::move(grid), {packed(weight.transposed)}}, x,
                   weight.tensor);
}

Tensor sum_over_shards(const Tensor& a, const Tensor& b) {
  const Shape shape{a.shape(1), b.shape(1)};
  if (!is_kept_in_slabs(shape)) return {};
  const Index rows = std::min(a.tile_shape()[0], b.tile_shape()[0]);
  return make_node({&summed_op, a.dtype(), weight_grid(shape)}, retile(a, {rows, shape[0]}),
                   retile(b, {rows, shape[1]}));
}

}  // namespace

Tensor multiply_by_shards(const Factor& a, const Factor& b) {
  const Tensor& left = a.tensor;
  const Tensor& right = b.tensor;
  const bool is_real = left.dtype() == DType::float32 || left.dtype() == DType::float64;
  if (!Sharding::is_on() || !is_real || left.dtype() != right.dtype() || right.ndim() != 2 ||
      left.size() == 0 || right.size() == 0 || !has_whole_rows(left) || !has_whole_rows(right)) {
    return {};
  }
  if (!a.transposed) return apply_weight(left, b);
  return left.ndim() == 2 && !b.transposed ? sum_over_shards(left, right) : Tensor();
}

}  // namespace tegula
