#include <cmath>
#include <limits>

#include <tegula/activations.hpp>
#include <tegula/attention.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/reductions.hpp>

#include "base/axes.hpp"
#include "base/fail.hpp"
#include "graph/call.hpp"
#include "ops/function_table.hpp"
#include "ops/fused_attention.hpp"
#include "ops/layout.hpp"
#include "ops/promotion.hpp"
#include "ops/rows.hpp"
#include "ops/term.hpp"

namespace tegula {
namespace {

constexpr std::string_view name = "scaled_dot_product_attention";
constexpr double hidden = -std::numeric_limits<double>::infinity();

/// The leading axes of the result.
Shape stack_shape(const Tensor& query, const Tensor& key, const Tensor& value) {
  Shape stack;
  for (const Tensor* x : {&query, &key, &value}) {
    require_elements(name, *x, 2);
    stack = broadcast_shapes(name, stack, Shape(x->shape().begin(), x->shape().end() - 2));
  }
  if (query.shape(-1) != key.shape(-1) || key.shape(-2) != value.shape(-2)) {
    refuse(
        "{}: query {}, key {} and value {} do not fit: query and key must have one width, and key "
        "and value one length",
        name, to_string(query.shape()), to_string(key.shape()), to_string(value.shape()));
  }
  return stack;
}

/// With as many axes as the scores.
Tensor additive_mask(Tensor mask, const Shape& scores, DType dtype) {
  if (mask.dtype() != DType::boolean && !is_floating(mask.dtype())) {
    refuse("{}: attn_mask must be boolean or floating, not {}", name, name_of(mask.dtype()));
  }
  Shape shape = mask.shape();
  const auto stretches = [](Index own, Index wanted) { return own == 1 || own == wanted; };
  if (shape.size() > scores.size() ||
      !std::equal(shape.rbegin(), shape.rend(), scores.rbegin(), stretches)) {
    refuse("{}: attn_mask of shape {} does not broadcast to the scores' shape {}", name,
           to_string(shape), to_string(scores));
  }
  shape.insert(shape.begin(), scores.size() - shape.size(), 1);
  mask = reshape(std::move(mask), shape);
  if (mask.dtype() == DType::boolean) mask = where(std::move(mask), 0.0, hidden);
  return astype(std::move(mask), dtype);
}

Tensor attention_of(Tensor query, Tensor key, Tensor value, std::optional<Tensor> mask,
                    double dropout_p, bool is_causal, std::optional<double> scale,
                    std::optional<Tensor> dropout_key) {
  return scaled_dot_product_attention(
      std::move(query), std::move(key), std::move(value),
      {or_absent(std::move(mask)), dropout_p, is_causal, scale, or_absent(std::move(dropout_key))});
}

void list_functions(FunctionList& list) {
  list.add(
      "scaled_dot_product_attention(query, key, value, attn_mask=None, dropout_p=0.0, "
      "is_causal=False, scale=None, dropout_key=None)",
      "`softmax(query @ key.mT * scale + mask) @ value`. A boolean mask is true where a query may "
      "see a key; `scale` defaults to 1 / sqrt(width).",
      {"scaled_dot_product_attention(t, x.T, y.T, is_causal=True)",
       "scaled_dot_product_attention(x, y, x, attn_mask=k[:, :5] > 2, scale=2)",
       "scaled_dot_product_attention(x, y, x, attn_mask=v[:5])",
       "scaled_dot_product_attention(t[:, :3, :3], t[:, 1:, 2:], t[:, :3, 3:])"},
      attention_of);
}

const Family family{"Attention", list_functions};

}  // namespace

Tensor attention_weights(const std::vector<Tensor>& inputs, const Scoring& scoring) {
  Tensor scores = matmul(inputs[0], matrix_transpose(inputs[1])) * scoring.scale;
  const bool has_mask = inputs.size() > 3;
  if (has_mask) scores = std::move(scores) + inputs[3];
  if (scoring.is_causal) {
    Tensor is_seen = expand_dims(arange(scores.shape(-2)), {1}) >= arange(scores.shape(-1));
    scores = where(std::move(is_seen), std::move(scores), hidden);
  }
  if (!has_mask) return softmax(std::move(scores));
  const Tensor is_blind = all(scores == hidden, {.axis = -1, .keepdims = true});
  return where(is_blind, 0, softmax(where(is_blind, 0, std::move(scores))));
}

Tensor scaled_dot_product_attention(Tensor query, Tensor key, Tensor value,
                                    const AttentionOptions& options) {
  const Call call(name, query, key, value, options.attn_mask, options.dropout_p, options.is_causal,
                  options.scale, options.dropout_key);
  const Shape stack = stack_shape(query, key, value);
  if (!(options.dropout_p >= 0 && options.dropout_p <= 1)) {
    refuse("{}: dropout_p must lie between 0 and 1, not {}", name, options.dropout_p);
  }
  const bool drops = options.dropout_p > 0;
  if (drops && !options.dropout_key.has_value())
    refuse("{}: dropout_p above 0 needs a dropout_key", name);

  const DType dtype = floating_type(promote(promote(query.dtype(), key.dtype()), value.dtype()));
  const DType working = working_type(dtype);
  const auto width = static_cast<double>(std::max<Index>(1, query.shape(-1)));
  const Scoring scoring{options.scale.value_or(1 / std::sqrt(width)), options.is_causal, false};
  Shape scores = stack;
  scores.insert(scores.end(), {query.shape(-2), key.shape(-2)});
  std::vector<Tensor> inputs;
  for (Tensor* x : {&query, &key, &value}) {
    Shape shape = stack;
    shape.insert(shape.end(), x->shape().end() - 2, x->shape().end());
    inputs.push_back(broadcast_to(astype(std::move(*x), working), shape));
  }
  if (options.attn_mask.has_value())
    inputs.push_back(additive_mask(options.attn_mask, scores, working));

  const Index batch_cut = inputs[0].tile_shape()[0];
  std::optional<Tensor> result = drops ? std::nullopt : fused_attention(inputs, scoring);
  if (!result) {
    Tensor weights = attention_weights(inputs, scoring);
    if (drops) weights = dropout(std::move(weights), options.dropout_p, options.dropout_key);
    result = matmul(std::move(weights), std::move(inputs[2]));
  }
  return call.returns(with_batch_cut(astype(std::move(*result), dtype), batch_cut));
}

}  // namespace tegula
