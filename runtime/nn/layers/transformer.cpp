#include <cmath>
#include <limits>

#include <tegula/attention.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>

#include "base/fail.hpp"
#include "nn/layers/parts.hpp"

namespace tegula::nn {
namespace {

constexpr std::string_view attention_name = "MultiheadAttention";

Index divisible_width(Index width, Index heads, DType dtype) {
  floating(attention_name, dtype);
  at_least(attention_name, "the width", width);
  if (width % at_least(attention_name, "the number of heads", heads) != 0) {
    refuse("{}: {} heads do not divide the width {}", attention_name, heads, width);
  }
  return width;
}

void require_sequences(const Tensor& query, const Tensor& key, const Tensor& value, Index width) {
  require_width(attention_name, query, width);
  require_width(attention_name, key, width);
  const bool is_batch = query.ndim() == 3 && key.ndim() == 3 && query.shape(0) == key.shape(0);
  if ((is_batch || (query.ndim() == 2 && key.ndim() == 2)) && key.shape() == value.shape()) return;
  refuse(
      "{}: the query {}, key {} and value {} must be ([batch,] length, width), with one batch "
      "and as many values as keys",
      attention_name, to_string(query.shape()), to_string(key.shape()), to_string(value.shape()));
}

void require_mask(std::string_view what, const Tensor& mask, const Shape& one, const Shape& other) {
  if (mask.dtype() != DType::boolean && !is_floating(mask.dtype())) {
    refuse("{}: the {} mask must be bool or floating, not {}", attention_name, what,
           name_of(mask.dtype()));
  }
  if (mask.shape() == one || mask.shape() == other) return;
  refuse("{}: the {} mask has the shape {}, not {}{}", attention_name, what,
         to_string(mask.shape()), to_string(one), one == other ? "" : " or " + to_string(other));
}

/// What the mask adds to the scores.
Tensor as_addend(Tensor mask, DType dtype) {
  if (mask.dtype() != DType::boolean) return asarray(std::move(mask), {dtype});
  return where(std::move(mask), -std::numeric_limits<double>::infinity(), zeros({}, {dtype}));
}

/// The op's one mask, for the heads of `queries` and so many keys.
Tensor joint_mask(const AttentionMasks& masks, const Tensor& queries, Index keys) {
  const Index batch = queries.shape(0);
  const Index heads = queries.shape(1);
  const Index length = queries.shape(2);
  Tensor joint;
  if (Tensor mask = masks.attention; mask.has_value()) {
    require_mask("attention", mask, {length, keys}, {batch * heads, length, keys});
    if (mask.ndim() == 3) mask = reshape(std::move(mask), {batch, heads, length, keys});
    joint = as_addend(std::move(mask), queries.dtype());
  }
  if (Tensor mask = masks.key_padding; mask.has_value()) {
    require_mask("key padding", mask, {batch, keys}, batch == 1 ? Shape{keys} : Shape{batch, keys});
    mask = as_addend(reshape(std::move(mask), {batch, 1, 1, keys}), queries.dtype());
    joint = joint.has_value() ? std::move(joint) + std::move(mask) : std::move(mask);
  }
  return joint;
}

}  // namespace

Embedding::Embedding(Index count, Index width, EmbeddingLayerOptions options) {
  require_affine("Embedding", count, width, options.dtype);
  weight = Parameter([=](std::optional<std::uint64_t> seed) {
    return normal({count, width}, {.seed = seed, .dtype = options.dtype});
  });
}

Tensor Embedding::process(Tensor x) const { return embedding(std::move(x), read(weight)); }

MultiheadAttention::MultiheadAttention(Index width, Index heads, MultiheadAttentionOptions options)
    : out_proj(divisible_width(width, heads, options.dtype), width, {false, options.dtype}),
      heads_(heads),
      options_(options) {
  probability(attention_name, options.dropout);
  // Glorot's bound for `width` inputs and three times as many outputs.
  const double bound = std::sqrt(6 / static_cast<double>(4 * width));
  in_proj_weight = uniform_parameter({3 * width, width}, bound, options.dtype);
  if (options.bias) {
    in_proj_bias = constant_parameter({3 * width}, 0, options.dtype);
    out_proj.bias = constant_parameter({width}, 0, options.dtype);
  }
}

void MultiheadAttention::declare(Members& members) {
  members.add("in_proj_weight", in_proj_weight);
  members.add("in_proj_bias", in_proj_bias);
  members.add("out_proj", out_proj);
}

Tensor MultiheadAttention::project(Tensor x, Index which) const {
  const Index width = x.shape(-1);
  const Shape by_head{x.ndim() == 3 ? x.shape(0) : 1, x.shape(-2), heads_, width / heads_};
  Tensor weight = part_of(read(in_proj_weight), 0, which, width);
  Tensor bias = read(in_proj_bias);
  if (bias.has_value()) bias = part_of(std::move(bias), 0, which, width);
  x = affine(std::move(x), std::move(weight), std::move(bias));
  return permute_dims(reshape(std::move(x), by_head), {0, 2, 1, 3});
}

Tensor MultiheadAttention::attend(Tensor x, const AttentionMasks& masks) const {
  Tensor query = x;
  Tensor key = x;
  return attend(std::move(query), std::move(key), std::move(x), masks);
}

Tensor MultiheadAttention::attend(Tensor query, Tensor key, Tensor value,
                                  const AttentionMasks& masks) const {
  require_sequences(query, key, value, in_proj_weight.shape()[1]);
  const Shape shape = query.shape();
  query = project(std::move(query), 0);
  key = project(std::move(key), 1);
  value = project(std::move(value), 2);
  AttentionOptions settings{.attn_mask = joint_mask(masks, query, key.shape(2)),
                            .is_causal = options_.causal || masks.causal};
  if (is_training() && options_.dropout > 0) {
    settings.dropout_p = options_.dropout;
    settings.dropout_key = graph().next_key();
  }
  Tensor heads =
      scaled_dot_product_attention(std::move(query), std::move(key), std::move(value), settings);
  return out_proj(reshape(permute_dims(std::move(heads), {0, 2, 1, 3}), shape));
}

TransformerBlock::TransformerBlock(Index width, Index heads, const TransformerBlockOptions& options)
    : self_attn(width, heads, {options.dropout, options.causal, options.bias, options.dtype}),
      linear1(width, at_least("TransformerBlock", "feedforward", options.feedforward),
              {options.bias, options.dtype}),
      linear2(options.feedforward, width, {options.bias, options.dtype}),
      norm1(width, {.eps = options.eps, .bias = options.bias, .dtype = options.dtype}),
      norm2(width, {.eps = options.eps, .bias = options.bias, .dtype = options.dtype}),
      activation_(options.activation),
      dropout_(options.dropout),
      norm_first_(options.norm_first) {}

void TransformerBlock::declare(Members& members) {
  members.add("self_attn", self_attn);
  members.add("linear1", linear1);
  members.add("linear2", linear2);
  members.add("norm1", norm1);
  members.add("norm2", norm2);
  members.add("activation", activation_);
  members.add("dropout", dropout_);
}

Tensor TransformerBlock::attend(Tensor x, const AttentionMasks& masks) const {
  const auto add_branch = [&](const LayerNorm& norm, const auto& branch) {
    Tensor change = dropout_(branch(norm_first_ ? norm(x) : x));
    x = std::move(x) + std::move(change);
    if (!norm_first_) x = norm(std::move(x));
  };
  add_branch(norm1, [&](Tensor y) { return self_attn.attend(std::move(y), masks); });
  add_branch(norm2,
             [&](Tensor y) { return linear2(dropout_(activation_(linear1(std::move(y))))); });
  return x;
}

}  // namespace tegula::nn
