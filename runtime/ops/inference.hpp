#pragma once

#include "ops/sharding.hpp"

// How an executable runs on the CPU if its job calls `tune_for_inference()`, as that of an imported
// model does.
//
// - Its feeds come cut along axis 0 into *shards* of a few samples, and `Sharding` is on. An op
//   should give its result one tile for each shard. The tiler then keeps a shard's tasks on one
//   rank, and takes the shard through all layers before it begins the next.
// - An op may use a kernel that wants its weights in a layout of its own. It makes that layout with
//   a node of a `compute` op. Like any node that depends on constants alone, that one is computed
//   once for the executable, and stays on each rank that reads it (`ops/constant_pool.hpp`). The
//   layout must not depend on the processor, since it travels between ranks.

namespace tegula {

/// One exists while such a job is specialised. There is none in `apply`, or for a GPU.
class Inference {
 public:
  explicit Inference(Index shards) : sharding_(shards) { ++depth; }
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;
  ~Inference() { --depth; }

  static bool is_on() { return depth > 0; }
  /// Whether it is on, and `grid` is cut into its shards and no further.
  static bool has_shards(const Grid& grid) {
    return is_on() && grid.tile_count() == Sharding::count();
  }

 private:
  static inline thread_local int depth = 0;

  Sharding sharding_;
};

}  // namespace tegula
