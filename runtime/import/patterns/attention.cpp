#include <cmath>

#include "import/pattern.hpp"
#include "import/patterns/matching.hpp"

// Recognises `softmax(query @ key * scale + mask) @ value`.

namespace tegula::import {
namespace {

/// One step that hides scores: it adds `operand`, or puts it where `condition` says.
struct Masking {
  std::string operand;
  std::string condition{};
  bool hides_if_true = false;
};

struct Scores {
  std::string query;
  std::string key;
  bool key_has_rows;
  double scale = 1;
  std::string divisor{};
  std::vector<Masking> masks{};
};

/// Nothing if it is neither missing nor a truth value.
std::optional<bool> flag_of(const Node& node, std::string_view name) {
  const bool* flag = node.attribute<bool>(name);
  if (flag != nullptr) return *flag;
  return node.attributes.contains(name) ? std::nullopt : std::optional(false);
}

class AttentionMatcher : Matcher {
 public:
  using Matcher::Matcher;

  /// The softmax that gives the weights, through casts and PyTorch's zeros for a query that sees
  /// no key.
  const Node* softmax_behind(const std::string& weights) const {
    const Node* node = maker(weights);
    for (int step = 0; node != nullptr && step < most_steps; ++step) {
      const Role role = role_of(*node);
      if (role == Role::softmax) return node;
      if (role != Role::cast && !(role == Role::where && clears_nans(*node))) break;
      node = maker(node->inputs.back());
    }
    return nullptr;
  }

  std::optional<Scores> scores_of(const std::string& value, int steps = most_steps) const {
    const Node* node = maker(value);
    if (node == nullptr || steps == 0) return std::nullopt;
    switch (role_of(*node)) {
      case Role::matmul:
        return factors_of(*node);
      case Role::cast: {
        // What came before may have been a division of whole numbers.
        std::optional<Scores> scores = scores_of(node->inputs[0], steps - 1);
        return scores && scores->divisor.empty() ? scores : std::nullopt;
      }
      case Role::multiply:
      case Role::divide:
        return scaled(*node, steps - 1);
      case Role::add:
      case Role::where:
        return masked(*node, steps - 1);
      default:
        return std::nullopt;
    }
  }

 private:
  static constexpr int most_steps = 6;

  bool clears_nans(const Node& where) const {
    const Node* test = maker(where.inputs[0], Role::is_nan);
    const std::optional<Number> fill = number(where.inputs[1]);
    return test != nullptr && same(test->inputs[0], where.inputs[2]) && fill && fill->value == 0;
  }

  /// What `node` multiplies by a number, and that number.
  std::optional<std::pair<std::string, double>> scaling(const Node* node) const {
    const Role role = node != nullptr ? role_of(*node) : Role::other;
    if (role != Role::multiply && role != Role::divide) return std::nullopt;
    for (const auto& [operand, other] : both_orders(*node)) {
      const std::optional<Number> factor = number(other);
      if (factor && !factor->has_axes) {
        return std::pair{operand, role == Role::divide ? 1 / factor->value : factor->value};
      }
      if (role == Role::divide) break;
    }
    return std::nullopt;
  }

  std::optional<Scores> factors_of(const Node& product) const {
    const std::optional<bool> key_has_rows = flag_of(product, "transpose_y");
    if (flag_of(product, "transpose_x") != false || !key_has_rows) return std::nullopt;
    Scores scores{product.inputs[0], product.inputs[1], *key_has_rows};
    for (std::string* factor : {&scores.query, &scores.key}) {
      if (const auto scale = scaling(maker(*factor))) {
        *factor = scale->first;
        scores.scale *= scale->second;
      }
    }
    return scores;
  }

  std::optional<Scores> scaled(const Node& node, int steps) const {
    const auto scale = scaling(&node);
    if (!scale && role_of(node) != Role::divide) return std::nullopt;
    std::optional<Scores> scores = scores_of(scale ? scale->first : node.inputs[0], steps);
    if (!scores || !scores->masks.empty() || (!scale && !scores->divisor.empty())) {
      return std::nullopt;
    }
    if (scale) {
      scores->scale *= scale->second;
    } else {
      scores->divisor = node.inputs[1];
    }
    return scores;
  }

  std::optional<Scores> masked(const Node& node, int steps) const {
    // To add so low a number is to put it in a score's place.
    constexpr double absorbing = -1e30;
    const bool chooses = role_of(node) == Role::where;
    for (const bool is_first : {true, false}) {
      const std::string& other = node.inputs.end()[is_first ? -1 : -2];
      const std::optional<Number> fill = number(other);
      if (chooses && !(fill && fill->value <= absorbing)) continue;
      if (std::optional<Scores> scores = scores_of(node.inputs.end()[is_first ? -2 : -1], steps)) {
        scores->masks.push_back({other, chooses ? node.inputs[0] : "", !is_first});
        return scores;
      }
    }
    return std::nullopt;
  }
};

/// Adds the nodes that make one additive mask of all the steps, and gives its name.
std::string joined_mask(Model& model, const std::vector<Masking>& masks, std::vector<Node>& added) {
  const auto call = [&](const char* function, std::vector<std::string> inputs) {
    Node& node = added.emplace_back(Node{.outputs = {model.fresh_name("mask")}});
    replace_by_call(node, function, std::move(inputs));
    return node.outputs[0];
  };
  std::string mask;
  for (const auto& [operand, condition, hides_if_true] : masks) {
    if (condition.empty()) {
      mask = mask.empty() ? operand : call("add", {mask, operand});
      continue;
    }
    // The narrowest zero leaves the type to the other operand.
    if (mask.empty())
      mask = model.add_constant("zero", constant_of(DType::float16, {}, std::string(2, 0)));
    mask =
        call("where", {condition, hides_if_true ? operand : mask, hides_if_true ? mask : operand});
  }
  return mask;
}

void recognise_attention(Model& model) {
  constexpr int first_single_axis_opset = 13;
  const AttentionMatcher matcher(model);
  std::vector<Node> added;
  for (Node& node : model.nodes) {
    if (role_of(node) != Role::matmul || flag_of(node, "transpose_x") != false ||
        flag_of(node, "transpose_y") != false) {
      continue;
    }
    const Node* softmax = matcher.softmax_behind(node.inputs[0]);
    if (softmax == nullptr) continue;
    const std::optional<Scores> scores = matcher.scores_of(softmax->inputs[0]);
    const auto* given_axis = softmax->attribute<Index>("axis");
    if (!scores || !std::isfinite(scores->scale) ||
        (given_axis == nullptr && softmax->attributes.contains("axis"))) {
      continue;
    }
    const bool to_last = softmax->op == "Softmax" && softmax->version < first_single_axis_opset;
    const Index axis = given_axis != nullptr ? *given_axis : to_last ? 1 : -1;
    decltype(Node::attributes) settings{{"scale", scores->scale}};
    if (!scores->key_has_rows) settings["transposed"] = true;
    if (axis != -1) settings["axis"] = axis;
    if (axis != -1 && to_last) settings["to_last"] = true;
    replace_by_call(node, "attend",
                    {scores->query, scores->key, node.inputs[1],
                     joined_mask(model, scores->masks, added), scores->divisor},
                    std::move(settings));
  }
  model.nodes.insert(model.nodes.end(), added.begin(), added.end());
}

const PatternEntry entry{40, "attention", recognise_attention};

}  // namespace
}  // namespace tegula::import
