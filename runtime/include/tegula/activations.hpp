#pragma once

#include <tegula/tensor.hpp>

// Dropout, and the ops of evaluation networks in the style of the trainer bullet.

namespace tegula {

/// Zeroes each element of a floating `x` with probability `p`, and divides the rest by `1 - p`.
/// `key` holds one to four integers. Whether an element stays depends on them, on `p` and on its
/// row-major position alone, so feed a compiled function a new key for each run.
Tensor dropout(Tensor x, double p, Tensor key);

/// Clamps to [0, 1]. As in bullet, the gradient is zero on the bounds.
Tensor crelu(Tensor x);
/// `crelu` squared.
Tensor screlu(Tensor x);
/// `relu` squared.
Tensor sqrrelu(Tensor x);

/// `x[..., j] * x[..., j + n / 2]`, where the last axis has the even length `n`.
Tensor pairwise_multiply(Tensor x);

/// Cuts the last axis into `count` equal buckets, and gives one of them for each sample. `buckets`
/// are integers in the shape of the other axes, which may be followed by an axis of length 1. One
/// outside [0, count) is an error when the result is computed.
Tensor select_bucket(Tensor x, Tensor buckets, Index count);

/// For each sample, the sum of the rows of `weight` that it lists, plus `bias` if that has a value.
///
/// The last axis of the integer `indices` is a sample's list, which the first -1 ends early. An
/// index before that end that names no row is an error when the result is computed. `weight` is
/// (inputs, outputs), as for an embedding and as bullet's weights lie in memory; `bias` is
/// (outputs).
Tensor sparse_affine(Tensor indices, Tensor weight, Tensor bias = {});

}  // namespace tegula
