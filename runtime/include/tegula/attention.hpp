#pragma once

#include <optional>

#include <tegula/tensor.hpp>

/// The ops of a transformer, with PyTorch's results. All keep the cuts of their input's first axis.
namespace tegula {

/// The rows of `weight` (count, width) that the integers of `indices` name, in the shape of
/// `indices` with one more axis. An index outside 0 … count - 1 is an error of the result.
Tensor embedding(Tensor indices, Tensor weight);

struct LayerNormOptions {
  /// Added to the variance.
  double eps{1e-5};
};

/// `(x - mean) / sqrt(variance + eps) * weight + bias` over the last axes of `x`, whose shape is
/// `normalized_shape`. That is also the shape of `weight` and `bias`, where they are given.
Tensor layer_norm(Tensor x, const Shape& normalized_shape, Tensor weight = {}, Tensor bias = {},
                  const LayerNormOptions& options = {});

struct RmsNormOptions {
  /// Added to the mean square. By default the machine epsilon of float64 for that type, and of
  /// float32 for the others.
  std::optional<double> eps{};
};

/// `x / sqrt(mean(x²) + eps) * weight` over the last axes of `x`, as for `layer_norm`.
Tensor rms_norm(Tensor x, const Shape& normalized_shape, Tensor weight = {},
                const RmsNormOptions& options = {});

struct AttentionOptions {
  /// Broadcasts to the scores (…, queries, keys). Booleans are true where a query may see a key;
  /// floats are added to the scores.
  Tensor attn_mask{};
  /// The share of the weights that is dropped. Above 0 it needs `dropout_key`.
  double dropout_p{0};
  /// Query i sees the keys 0 … i alone, within what the mask allows.
  bool is_causal{false};
  /// Multiplies the scores. By default 1 / sqrt(width).
  std::optional<double> scale{};
  /// The key that `dropout` gets.
  Tensor dropout_key{};
};

/// `softmax(query @ key.mT * scale + mask) @ value` for `query` (…, queries, width), `key`
/// (…, keys, width) and `value` (…, keys, value width). The leading axes broadcast. A query that
/// sees no key gives zeros.
Tensor scaled_dot_product_attention(Tensor query, Tensor key, Tensor value,
                                    const AttentionOptions& options = {});

}  // namespace tegula
