#pragma once

#include "ops/products.hpp"

namespace tegula {

/// The products of a training step (see `Sharding`), in which no shard leaves its rank: shards
/// times a weight in slabs, and a weight's gradient as a sum over shards. Gives no value for other
/// factors, and outside such a step.
Tensor multiply_by_shards(const Factor& a, const Factor& b);

}  // namespace tegula
