#pragma once

#include "ops/products.hpp"

namespace tegula {

/// Rows times a matrix that has been packed for the CPU's kernel. Its attributes are a `Product`.
const Op& packed_product_op();

/// The product of an executable that is tuned for inference (see `Inference`), in which no shard
/// leaves its rank. Gives no value for factors that it does not suit, and outside such an
/// executable.
Tensor multiply_packed(const Factor& a, const Factor& b);

}  // namespace tegula
