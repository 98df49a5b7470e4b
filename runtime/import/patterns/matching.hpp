#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "import/patterns/wiring.hpp"

// A model has no shapes yet when patterns see it. So a pattern replaces only the last node of what
// it has recognised, by a function that is right for any shapes. The nodes before that one stay for
// as long as something else reads them.

namespace tegula::import {

/// What a node does, in either format.
enum class Role {
  other,
  identity,
  /// To a floating type.
  cast,
  add,
  subtract,
  multiply,
  divide,
  power,
  square,
  sqrt,
  reciprocal,
  erf,
  tanh,
  is_nan,
  where,
  mean,
  matmul,
  softmax,
};

/// A node with a role has that role's operands, and one output.
Role role_of(const Node& node);

/// A constant of one floating element.
struct Number {
  double value;
  /// The relative error that its type, or a few decimal digits, may have brought.
  double tolerance;
  bool has_axes;
};

class Matcher {
 public:
  explicit Matcher(const Model& model) : model_(model), wiring_(model) {}

  const Wiring& wiring() const { return wiring_; }
  /// The value of which this one is a mere copy, or itself.
  const std::string& source(const std::string& value) const;
  bool same(const std::string& a, const std::string& b) const { return source(a) == source(b); }
  /// Null for an input or a constant.
  const Node* maker(const std::string& value) const;
  /// Null unless it has that role.
  const Node* maker(const std::string& value, Role role) const;
  /// Nothing if it has several axes, which could add some to a result.
  std::optional<Number> number(const std::string& value) const;
  /// An exponent may be a whole number too.
  std::optional<Number> exponent(const std::string& value) const;
  /// The axes of a mean that keeps them. Empty if they are not plain to see.
  std::vector<Index> kept_axes(const Node& mean) const;

 private:
  const Model& model_;
  Wiring wiring_;
};

/// The operands of a commutative node, in one order.
struct Operands {
  const std::string& first;
  const std::string& second;
};
inline std::array<Operands, 2> both_orders(const Node& node) {
  return {{{node.inputs[0], node.inputs[1]}, {node.inputs[1], node.inputs[0]}}};
}

/// Makes `node` a call of a job function, with the output that it had.
void replace_by_call(Node& node, std::string function, std::vector<std::string> inputs,
                     decltype(Node::attributes) attributes = {});

}  // namespace tegula::import
