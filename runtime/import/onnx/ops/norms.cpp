#include "import/compositions/norms.hpp"

#include <tegula/attention.hpp>
#include <tegula/convolution.hpp>
#include <tegula/creation.hpp>
#include <tegula/elementwise.hpp>
#include <tegula/manipulation.hpp>
#include <tegula/reductions.hpp>

#include "base/fail.hpp"
#include "import/compositions/axes.hpp"
#include "import/compositions/widening.hpp"
#include "import/model.hpp"
#include "import/onnx/ops/reading.hpp"
#include "import/onnx/types.hpp"

// Normalisation, dropout and losses.

namespace tegula::import::onnx {
namespace {

double epsilon_of(const NodeCall& node) { return node.real("epsilon", 1e-5); }

/// Before opset 7, a node trains unless it says otherwise.
bool trains_by_default(const Node& node) {
  return node.version < 7 && integer_of(node, "is_test", 0) == 0;
}

std::string old_batch_norm_limits(const Node& node) {
  if (integer_of(node, "spatial", 1) != 1) return "spatial=0";
  const auto is_named = [](const std::string& output) { return !output.empty(); };
  const bool gives_more = std::count_if(node.outputs.begin(), node.outputs.end(), is_named) > 1;
  return gives_more || trains_by_default(node) ? "training mode before opset 14" : "";
}

Results batch_normalised(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const auto normalised = [&](Tensor centre, Tensor variance) {
    return like_input(node, batch_norm(x, std::move(centre), std::move(variance), node.tensor(1),
                                       node.tensor(2), {.eps = epsilon_of(node)}));
  };
  if (!node.flag("training_mode")) return normalised(node.tensor(3), node.tensor(4));
  std::vector<Index> axes = axes_between(2, x.ndim());
  axes.push_back(0);
  // Unlike PyTorch's, the running variance follows the biased one.
  const Tensor centre = mean(widened(x), {axes});
  const Tensor variance = var(widened(x), {axes});
  const double momentum = node.real("momentum", 0.9);
  const auto moved = [momentum](const Tensor& running, const Tensor& batch) {
    return astype(running * momentum + batch * (1 - momentum), running.dtype());
  };
  return {normalised(centre, variance), moved(node.tensor(3), centre),
          moved(node.tensor(4), variance)};
}

Results layer_normalised(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Tensor weight = node.tensor(1);
  const Tensor bias = node.optional_tensor(2);
  const Index axis = axis_in(node, x, node.integer("axis", -1));
  const Shape shape(x.shape().begin() + axis, x.shape().end());
  const double eps = epsilon_of(node);
  Tensor y;
  if (weight.shape() == shape && (!bias.has_value() || bias.shape() == shape)) {
    y = layer_norm(x, shape, weight, bias, {eps});
  } else {
    y = layer_norm(x, shape, {}, {}, {eps}) * weight;
    if (bias.has_value()) y += bias;
  }
  if (node.output_count() < 2) return y;
  const std::vector<Index> axes = axes_between(axis, x.ndim());
  const DType stashed = dtype_for(node.integer("stash_type", 1));
  return {
      y, astype(mean(widened(x), {axes, true}), stashed),
      astype(reciprocal(sqrt(var(widened(x), {.axis = axes, .keepdims = true}) + eps)), stashed)};
}

Tensor group_normalised(const NodeCall& node) {
  const Tensor x = node.tensor(0);
  const Index groups = node.integer("num_groups");
  // Before opset 21, the weight and the bias have an element for each group.
  const auto per_channel = [&](Tensor values) {
    if (node.version() >= 21 || groups < 1 || values.size() != groups) return values;
    return repeat(std::move(values), x.shape(1) / groups);
  };
  return group_norm(x, groups, per_channel(node.tensor(1)), per_channel(node.tensor(2)),
                    epsilon_of(node));
}

Tensor unit_length(const NodeCall& node) {
  const Tensor x = widened(node.tensor(0));
  const Index p = node.integer("p", 2);
  if (p != 1 && p != 2) refuse("p must be 1 or 2, not {}", p);
  const ReduceOptions along{node.integer("axis", -1), true};
  const Tensor length = p == 1 ? sum(abs(x), along) : sqrt(sum(square(x), along));
  return like_input(node, x / where(length == 0, 1, length));
}

Results undropped(const NodeCall& node) {
  if (node.flag(2) && node.real(1, 0.5) != 0) refuse("training mode is not supported");
  const Tensor x = node.tensor(0);
  return {x, ones_like(x, {node.version() < 10 ? x.dtype() : DType::boolean})};
}

Tensor likelihood_loss(const NodeCall& node, Tensor log_probabilities) {
  Tensor labels = node.tensor(1);
  const Tensor counts = node.has("ignore_index") ? labels != node.integer("ignore_index")
                                                 : ones_like(labels, {DType::boolean});
  labels = where(counts, std::move(labels), 0);
  Tensor weights = astype(counts, log_probabilities.dtype());
  if (node.has(2)) weights *= take(node.tensor(2), labels);
  Tensor picked =
      squeeze(take_along_axis(std::move(log_probabilities), expand_dims(labels, {1}), {1}), {1});
  Tensor losses = where(counts, -std::move(picked), 0) * weights;
  const std::size_t reduction = choice(node, "reduction", {"mean", "sum", "none"});
  if (reduction < 2) losses = sum(std::move(losses));
  if (reduction == 0) losses /= sum(std::move(weights));
  return like_input(node, std::move(losses));
}

void list_ops(OpList& ops) {
  ops.add({"BatchNormalization",
           6,
           {5, 5},
           "epsilon is_test momentum spatial",
           "no training mode before opset 14",
           old_batch_norm_limits},
          batch_normalised);
  ops.add({"BatchNormalization", 14, {5, 5}, "epsilon momentum training_mode"}, batch_normalised);
  ops.add({"LayerNormalization", 17, {2, 3}, "axis epsilon stash_type", {}, unknown_type},
          layer_normalised);
  ops.add({"GroupNormalization", 18, {3, 3}, "epsilon num_groups stash_type", {}, unknown_type},
          group_normalised);
  ops.add({"InstanceNormalization", 1, {3, 3}, "epsilon"}, [](const NodeCall& node) {
    return instance_norm(node.tensor(0), node.tensor(1), node.tensor(2), epsilon_of(node));
  });
  ops.add({"LRN", 1, {1, 1}, "alpha beta bias size"}, [](const NodeCall& node) {
    return local_response_norm(node.tensor(0), node.integer("size"), node.real("alpha", 1e-4),
                               node.real("beta", 0.75), node.real("bias", 1));
  });
  ops.add({"LpNormalization", 1, {1, 1}, "axis p"}, unit_length);
  ops.add({"MeanVarianceNormalization", 9, {1, 1}, "axes"}, [](const NodeCall& node) {
    return standardise(node.tensor(0), node.integers("axes", {0, 2, 3}), 1e-18);
  });
  ops.add({"Dropout",
           6,
           {1, 1},
           "is_test ratio",
           "no training mode",
           [](const Node& node) {
             return std::string(trains_by_default(node) ? "training mode" : "");
           }},
          undropped);
  ops.add({"Dropout", 12, {1, 3}, "seed", "no training mode"}, undropped);
  ops.add({"NegativeLogLikelihoodLoss", 12, {2, 3}, "ignore_index reduction"},
          [](const NodeCall& node) { return likelihood_loss(node, widened(node.tensor(0))); });
  ops.add({"SoftmaxCrossEntropyLoss", 12, {2, 3}, "ignore_index reduction"},
          [](const NodeCall& node) {
            const Tensor logarithms = log_softmax(widened(node.tensor(0)), {1});
            return Results{likelihood_loss(node, logarithms), like_input(node, logarithms)};
          });
}

const OpFamily family{"onnx", list_ops};

}  // namespace
}  // namespace tegula::import::onnx
