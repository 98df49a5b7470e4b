#include "ops/sharding.hpp"

#include <bit>

#include "base/axes.hpp"
#include "graph/build.hpp"
#include "graph/task_builder.hpp"
#include "kernels/host_copy.hpp"

namespace tegula {
namespace {

thread_local Index shard_count = 0;

Tile tile_at_home(TaskBuilder& tasks, Index tile) {
  const Tile source = tasks.input(0, tile);
  return tasks.run(Duplicate{false}, {source}, source.bytes(),
                   {.rank = tasks.step().unpacked<Home>().rank, .reuse = 0});
}

const Op home_op{"keep_at", OpKind::compute, tile_at_home};

}  // namespace

Sharding::Sharding(Index shards) : outer_(std::exchange(shard_count, shards)) {}

Sharding::~Sharding() { shard_count = outer_; }

Index Sharding::count() { return shard_count; }

Index usual_shards(Index samples) {
  // A GPU takes as long over a few samples as over a thousand.
  const bool wants_large_tasks = default_device() == DeviceKind::cuda;
  // Each shard costs a pass over all the gradients, so only large batches get more than a few.
  constexpr Index few = 4;
  constexpr Index most = 64;
  constexpr Index least_samples = 2;
  constexpr Index ample_samples = 128;
  const Index shards = wants_large_tasks
                           ? std::clamp<Index>(samples / 1024, 1, most)
                           : std::clamp(samples / ample_samples,
                                        std::clamp<Index>(samples / least_samples, 1, few), most);
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(shards)));
}

Index rows_of_shard(Index samples, Index shards) {
  return ceil_div(samples, std::min(shards, std::max<Index>(1, samples)));
}

Grid shard_grid(const Shape& shape, Index shards) {
  Shape shard = shape;
  shard[0] = rows_of_shard(shape[0], shards);
  return {shape, default_grid(shard).tile()};
}

bool is_kept_in_slabs(const Shape& shape) {
  const Grid usual = default_grid(shape);
  return tile_option() ? usual.tile_count() == 1 : usual.elements() <= tile_sizes().most;
}

Grid weight_grid(const Shape& shape) {
  constexpr Index least_slab_elements = 4096;
  constexpr Index few_slabs = 4;
  if (!is_kept_in_slabs(shape)) return default_grid(shape);
  if (default_device() == DeviceKind::cuda) return {shape, shape};
  const Index room = element_count(shape) / least_slab_elements;
  Shape tile = shape;
  if (room >= few_slabs) {
    tile[0] = ceil_div(shape[0], room >= 2 * most_slabs ? most_slabs : few_slabs);
  }
  return {shape, tile};
}

Tensor kept_at(Tensor x, Home home) {
  Step step{&home_op, x.dtype(), grid_of(x), {packed(home)}};
  return make_node(std::move(step), std::move(x));
}

std::optional<Home> home_of(const Step& step) {
  return step.op == &home_op ? std::optional(step.unpacked<Home>()) : std::nullopt;
}

}  // namespace tegula
