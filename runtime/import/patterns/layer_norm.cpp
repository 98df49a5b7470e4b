#include <cmath>

#include "import/pattern.hpp"
#include "import/patterns/matching.hpp"

// Recognises `(x - mean(x)) / sqrt(mean((x - mean(x))²) + eps) * weight + bias`.

namespace tegula::import {
namespace {

struct Norm {
  std::string x;
  std::vector<Index> axes;
  double eps = 0;
  std::string weight{};
  std::string bias{};
};

class NormMatcher : Matcher {
 public:
  using Matcher::Matcher;

  /// The norm that ends at `node`.
  std::optional<Norm> shifted(const Node& node) const {
    if (role_of(node) != Role::add) return weighted(&node);
    for (const auto& [inner, bias] : both_orders(node)) {
      if (std::optional<Norm> norm = weighted(maker(inner))) {
        norm->bias = bias;
        return norm;
      }
    }
    return std::nullopt;
  }

 private:
  std::optional<Norm> weighted(const Node* node) const {
    if (node == nullptr || role_of(*node) != Role::multiply) return bare(node);
    for (const auto& [inner, weight] : both_orders(*node)) {
      if (std::optional<Norm> norm = bare(maker(inner))) {
        norm->weight = weight;
        return norm;
      }
    }
    return bare(node);
  }

  std::optional<Norm> bare(const Node* node) const {
    const Role role = node != nullptr ? role_of(*node) : Role::other;
    if (role == Role::divide) return quotient(node->inputs[0], node->inputs[1]);
    if (role != Role::multiply) return std::nullopt;
    for (const auto& [deviation, scale] : both_orders(*node)) {
      const Node* inverse = maker(scale, Role::reciprocal);
      if (inverse != nullptr) return quotient(deviation, inverse->inputs[0]);
    }
    return std::nullopt;
  }

  std::optional<Norm> quotient(const std::string& deviation, const std::string& spread) const {
    std::optional<Norm> norm = centred(deviation);
    const Node* root = maker(spread, Role::sqrt);
    const Node* sum = root != nullptr ? maker(root->inputs[0], Role::add) : nullptr;
    if (!norm || sum == nullptr) return std::nullopt;
    for (const auto& [variance, small] : both_orders(*sum)) {
      const std::optional<Number> eps = number(small);
      if (eps && eps->value >= 0 && std::isfinite(eps->value) && is_variance(variance, *norm)) {
        norm->eps = eps->value;
        return norm;
      }
    }
    return std::nullopt;
  }

  std::optional<Norm> centred(const std::string& value) const {
    const Node* difference = maker(value, Role::subtract);
    const Node* mean = difference != nullptr ? maker(difference->inputs[1], Role::mean) : nullptr;
    if (mean == nullptr || !same(mean->inputs[0], difference->inputs[0])) return std::nullopt;
    Norm norm{source(mean->inputs[0]), kept_axes(*mean)};
    return norm.axes.empty() ? std::nullopt : std::optional(std::move(norm));
  }

  bool is_variance(const std::string& value, const Norm& of) const {
    const Node* mean = maker(value, Role::mean);
    const Node* square = mean != nullptr ? maker(mean->inputs[0]) : nullptr;
    if (square == nullptr || kept_axes(*mean) != of.axes || !is_square(*square)) return false;
    const std::optional<Norm> other = centred(square->inputs[0]);
    return other && other->x == of.x && other->axes == of.axes;
  }

  bool is_square(const Node& node) const {
    const Role role = role_of(node);
    if (role == Role::multiply) return same(node.inputs[0], node.inputs[1]);
    if (role != Role::power) return role == Role::square;
    const std::optional<Number> power = exponent(node.inputs[1]);
    return power && power->value == 2;
  }
};

void recognise_layer_norms(Model& model) {
  const NormMatcher matcher(model);
  // From the end, so that each takes in its weight and its bias.
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    if (const std::optional<Norm> norm = matcher.shifted(*node)) {
      replace_by_call(*node, "standardize", {norm->x, norm->weight, norm->bias},
                      {{"axes", norm->axes}, {"eps", norm->eps}});
    }
  }
}

const PatternEntry entry{20, "layer-norm", recognise_layer_norms};

}  // namespace
}  // namespace tegula::import
