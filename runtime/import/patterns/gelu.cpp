#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "import/pattern.hpp"
#include "import/patterns/matching.hpp"

// Recognises `x (1 + g) / 2`, where the *gate* g is `erf(x / √2)` or its approximation by `tanh`.
// Exporters write those products in every order, so they are multiplied out and then compared.

namespace tegula::import {
namespace {

/// Coefficients, by the powers of x and of the gate.
using Polynomial = std::map<std::pair<int, int>, double>;

/// How many nodes are looked at in any direction, and how many in a row.
constexpr std::size_t most_nodes = 16;
constexpr int most_depth = 6;

bool is_arithmetic(const Node* node) {
  const Role role = node != nullptr ? role_of(*node) : Role::other;
  return role == Role::add || role == Role::multiply || role == Role::divide || role == Role::power;
}

Polynomial product(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const auto& [left, first] : a) {
    for (const auto& [right, second] : b) {
      result[{left.first + right.first, left.second + right.second}] += first * second;
    }
  }
  return result;
}

/// Multiplies out arithmetic on x, the gate and numbers.
class Expansion {
 public:
  Expansion(const Matcher& matcher, std::string x, std::string gate)
      : matcher_(matcher), x_(std::move(x)), gate_(std::move(gate)) {}

  bool equals(const std::string& value, const Polynomial& wanted) {
    tolerance_ = 0;
    const std::optional<Polynomial> found = of(value, most_depth);
    const auto is_near = [this](const auto& a, const auto& b) {
      return a.first == b.first && std::abs(a.second - b.second) <= tolerance_ * b.second;
    };
    return found && std::equal(found->begin(), found->end(), wanted.begin(), wanted.end(), is_near);
  }

 private:
  std::optional<Polynomial> of(const std::string& value, int depth) {
    constexpr std::size_t most_terms = 2;
    if (matcher_.same(value, x_)) return Polynomial{{{1, 0}, 1.0}};
    if (matcher_.same(value, gate_)) return Polynomial{{{0, 1}, 1.0}};
    if (const std::optional<double> factor = number(value)) return Polynomial{{{0, 0}, *factor}};
    const Node* node = matcher_.maker(value);
    if (depth == 0 || !is_arithmetic(node)) return std::nullopt;
    std::optional<Polynomial> result = of(node->inputs[0], depth - 1);
    if (result) result = combined(*result, *node, depth - 1);
    return result && result->size() <= most_terms ? result : std::nullopt;
  }

  std::optional<Polynomial> combined(Polynomial left, const Node& node, int depth) {
    const Role role = role_of(node);
    if (role == Role::divide) {
      const std::optional<double> divisor = number(node.inputs[1]);
      return divisor ? std::optional(product(left, {{{0, 0}, 1 / *divisor}})) : std::nullopt;
    }
    if (role == Role::power) {
      const std::optional<Number> power = matcher_.exponent(node.inputs[1]);
      if (!power || power->has_axes || (power->value != 2 && power->value != 3))
        return std::nullopt;
      return power->value == 2 ? product(left, left) : product(product(left, left), left);
    }
    const std::optional<Polynomial> right = of(node.inputs[1], depth);
    if (!right) return std::nullopt;
    if (role == Role::multiply) return product(left, *right);
    for (const auto& [powers, coefficient] : *right) left[powers] += coefficient;
    return left;
  }

  std::optional<double> number(const std::string& value) {
    const std::optional<Number> found = matcher_.number(value);
    if (!found || found->has_axes) return std::nullopt;
    tolerance_ = std::max(tolerance_, found->tolerance);
    return found->value;
  }

  const Matcher& matcher_;
  std::string x_;
  std::string gate_;
  double tolerance_ = 0;
};

/// The x for which the gate's operand is `wanted`.
std::optional<std::string> argument_of(const Matcher& matcher, const Node& gate,
                                       const Polynomial& wanted) {
  std::vector<std::string> candidates{gate.inputs[0]};
  for (std::size_t i = 0; i < std::min(candidates.size(), most_nodes); ++i) {
    if (Expansion(matcher, candidates[i], gate.outputs[0]).equals(gate.inputs[0], wanted)) {
      return candidates[i];
    }
    const Node* node = matcher.maker(candidates[i]);
    if (!is_arithmetic(node)) continue;
    for (const std::string& input : node->inputs) {
      if (!matcher.number(input)) candidates.push_back(input);
    }
  }
  return std::nullopt;
}

/// The positions of the nodes after the gate that give GELU of `x`.
std::vector<std::size_t> results_of(const Model& model, const Matcher& matcher, const Node& gate,
                                    const std::string& x) {
  const Polynomial gelu{{{1, 0}, 0.5}, {{1, 1}, 0.5}};
  Expansion expansion(matcher, x, gate.outputs[0]);
  std::vector<std::size_t> results;
  std::vector<const Node*> reached{&gate};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    for (const std::size_t reader : matcher.wiring().readers(reached[i]->outputs[0])) {
      const Node& node = model.nodes[reader];
      if (reached.size() > most_nodes || !is_arithmetic(&node)) continue;
      if (expansion.equals(node.outputs[0], gelu)) {
        results.push_back(reader);
      } else {
        reached.push_back(&node);
      }
    }
  }
  return results;
}

void recognise_gelus(Model& model) {
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  const Polynomial exact{{{1, 0}, 1 / std::numbers::sqrt2}};
  const Polynomial approximate{{{1, 0}, slope}, {{3, 0}, 0.044715 * slope}};
  const Matcher matcher(model);
  for (const Node& gate : model.nodes) {
    const Role role = role_of(gate);
    if (role != Role::erf && role != Role::tanh) continue;
    const auto x = argument_of(matcher, gate, role == Role::erf ? exact : approximate);
    if (!x) continue;
    for (const std::size_t result : results_of(model, matcher, gate, *x)) {
      replace_by_call(model.nodes[result], role == Role::erf ? "gelu" : "gelu_tanh", {*x});
    }
  }
}

const PatternEntry entry{30, "gelu", recognise_gelus};

}  // namespace
}  // namespace tegula::import
