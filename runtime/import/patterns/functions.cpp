#include <algorithm>
#include <limits>
#include <numeric>

#include <tegula/attention.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/products.hpp>
#include <tegula/reductions.hpp>

#include "base/axes.hpp"
#include "graph/call.hpp"
#include "graph/node.hpp"
#include "import/compositions/activations.hpp"
#include "ops/function_table.hpp"
#include "ops/layout.hpp"
#include "ops/permute.hpp"

// The job functions that patterns write. Each takes whatever shapes the nodes that it stands for
// would take, and uses a fused op where the shapes allow.

namespace tegula::import {
namespace {

using Optional = std::optional<Tensor>;

Tensor standardize(Tensor x, Optional weight, Optional bias, const std::vector<Index>& axes,
                   double eps) {
  const Call call("standardize", x, weight, bias, axes, eps);
  const std::vector<std::size_t> resolved = distinct_axes("standardize", axes, x.shape().size());
  std::vector<Index> own(resolved.begin(), resolved.end());
  std::sort(own.begin(), own.end());
  std::vector<Index> last(own.size());
  std::iota(last.begin(), last.end(), x.ndim() - std::ssize(own));
  x = moveaxis(std::move(x), own, last);
  const Shape shape(x.shape().end() - std::ssize(own), x.shape().end());
  const auto take_if_it_fits = [&](Optional& operand) {
    const bool fits = operand && own == last && operand->shape() == shape;
    return fits ? *std::exchange(operand, std::nullopt) : Tensor();
  };
  Tensor fused_weight = take_if_it_fits(weight);
  Tensor fused_bias = weight ? Tensor() : take_if_it_fits(bias);
  x = layer_norm(std::move(x), shape, std::move(fused_weight), std::move(fused_bias), {eps});
  x = moveaxis(std::move(x), last, own);
  if (weight) x = std::move(x) * std::move(*weight);
  return call.returns(bias ? std::move(x) + std::move(*bias) : std::move(x));
}

Tensor gelu_tanh(const Tensor& x) {
  const Call call("gelu_tanh", x);
  return call.returns(tanh_gelu(x));
}

/// `matrix_transpose`, as one view with a permutation before it, so that the attention kernel can
/// read the heads where they lie.
Tensor with_rows(const Tensor& key) {
  const detail::Node& node = *TensorAccess::node(key);
  if (is_tracked(key) || node.step->op != &permute_op() || !node.is_recipe()) {
    return matrix_transpose(key);
  }
  const auto earlier = node.step->unpacked<WordSpan>();
  std::vector<Index> axes(earlier.begin(), earlier.end());
  std::swap(axes.end()[-1], axes.end()[-2]);
  return permute_dims(TensorAccess::wrap(node.inputs[0]), axes);
}

/// Whether the scores keep their shape under the mask and the divisor, and `axis` is their last.
bool is_plain(const Tensor& query, const Tensor& key, const Optional& mask, const Optional& divisor,
              Index axis) {
  Shape scores = broadcast_shapes("attend", {query.shape().begin(), query.shape().end() - 2},
                                  {key.shape().begin(), key.shape().end() - 2});
  scores.insert(scores.end(), {query.shape(-2), key.shape(-2)});
  // In a narrower type, the lowest float64 would become -inf.
  if (mask && mask->dtype() == DType::float64 && query.dtype() != DType::float64) return false;
  return (axis == -1 || axis + 1 == std::ssize(scores)) &&
         (!mask || (is_floating(mask->dtype()) &&
                    broadcast_shapes("attend", scores, mask->shape()) == scores)) &&
         (!divisor || (divisor->size() == 1 && divisor->ndim() <= query.ndim()));
}

/// `softmax`, with zeros for a query that sees no key, as the attention kernel gives.
Tensor weights_of(const Tensor& scores, Index axis) {
  const Tensor is_blind =
      all(scores == -std::numeric_limits<double>::infinity(), {.axis = axis, .keepdims = true});
  return where(is_blind, 0, softmax(where(is_blind, 0, scores), {axis}));
}

Tensor weights_from(Tensor x, Index axis) {
  const Shape shape = x.shape();
  const auto first = shape.begin() + static_cast<Index>(resolve_axis("attend", axis, shape.size()));
  Shape joined(shape.begin(), first);
  joined.push_back(element_count({first, shape.end()}));
  return reshape(weights_of(reshape(std::move(x), joined), -1), shape);
}

Tensor attend(Tensor query, Tensor key, Tensor value, Optional mask, Optional divisor, double scale,
              bool transposed, Index axis, bool to_last) {
  const Call call("attend", query, key, value, mask, divisor, scale, transposed, axis, to_last);
  const DType dtype = value.dtype();
  if (transposed && key.ndim() >= 2) key = with_rows(key);
  Tensor result;
  if (std::min({query.ndim(), key.ndim(), value.ndim()}) >= 2 &&
      is_plain(query, key, mask, divisor, axis)) {
    if (divisor) query = std::move(query) / std::move(*divisor);
    result =
        scaled_dot_product_attention(std::move(query), std::move(key), std::move(value),
                                     {.attn_mask = or_absent(std::move(mask)), .scale = scale});
  } else {
    if (key.ndim() >= 2) key = matrix_transpose(std::move(key));
    Tensor scores = matmul(std::move(query), std::move(key)) * scale;
    if (divisor) scores = std::move(scores) / std::move(*divisor);
    if (mask) scores = std::move(scores) + std::move(*mask);
    result = matmul(to_last ? weights_from(std::move(scores), axis) : weights_of(scores, axis),
                    std::move(value));
  }
  return call.returns(is_floating(dtype) ? astype(std::move(result), dtype) : std::move(result));
}

void list_functions(FunctionList& list) {
  list.add("standardize(x, weight=None, bias=None, axes=-1, eps=1e-5)",
           "`layer_norm` over any axes, with a weight and a bias that broadcast.",
           {"standardize(x, v, y[0])", "standardize(t, x[:4, :1], v[:5], axes=[0, 1], eps=0.1)"},
           standardize);
  list.add("gelu_tanh(x)", "The approximation of `gelu` by `tanh`.", {"gelu_tanh(4 * x - 2)"},
           gelu_tanh);
  list.add(
      "attend(query, key, value, mask=None, divisor=None, scale=1.0, transposed=False, axis=-1, "
      "to_last=False)",
      "`softmax(query @ key.mT * scale / divisor + mask, axis) @ value`. `transposed` says that "
      "`key` is so already. With `to_last` the softmax is over all axes from `axis` on.",
      {"attend(x, y.T, x, v[:5], scale=0.5, transposed=True)",
       "attend(x, y, x, divisor=1 + v[:5], axis=0, to_last=True)"},
      attend);
}

const Family family{"Recognised in imported models", list_functions};

}  // namespace
}  // namespace tegula::import
