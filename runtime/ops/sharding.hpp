#pragma once

#include <optional>

#include "graph/node.hpp"

// How a training step cuts its values. The batch is cut into *shards* along axis 0. A weight that
// would be one tile or two is cut into *slabs* of whole rows. Both depend on shapes alone.

namespace tegula {

/// While one exists, ops keep shards apart and products take weights in slabs.
class Sharding {
 public:
  explicit Sharding(Index shards);
  Sharding(const Sharding&) = delete;
  Sharding& operator=(const Sharding&) = delete;
  ~Sharding();

  static Index count();
  static bool is_on() { return count() > 0; }

 private:
  Index outer_;
};

/// How many shards a batch has unless the user says.
Index usual_shards(Index samples);

Index rows_of_shard(Index samples, Index shards);

/// The grid of a batch's tensor, with at most so many shards.
Grid shard_grid(const Shape& shape, Index shards);

constexpr Index most_slabs = 8;

/// Whether a weight of this shape is small enough for one task to read all its tiles.
bool is_kept_in_slabs(const Shape& shape);

/// The grid of a weight, its gradient and its optimiser's state.
Grid weight_grid(const Shape& shape);

/// Where a value of one tile stays between the runs of a function, which would otherwise be rank 0.
struct Home {
  /// The input through which the next run takes it.
  std::size_t input;
  Rank rank;

  auto fields() { return std::tie(input, rank); }
};

/// `x`, to be an output of the function that is being compiled.
Tensor kept_at(Tensor x, Home home);
std::optional<Home> home_of(const Step& step);

}  // namespace tegula
