#pragma once

#include <optional>
#include <vector>

#include <tegula/tensor.hpp>

#include "kernels/attention.hpp"

// The two ways to compute attention. Their `inputs` are the query, key and value, of one working
// type and one stack, and perhaps an additive mask with as many axes.

namespace tegula {

/// The weights as a composition, for any cuts. `scoring` must not interleave heads.
Tensor attention_weights(const std::vector<Tensor>& inputs, const Scoring& scoring);

/// The result, by one task for each tile of the stack. Nothing if a tile cannot hold whole
/// matrices, or if the mask is tracked.
std::optional<Tensor> fused_attention(std::vector<Tensor> inputs, Scoring scoring);

}  // namespace tegula
