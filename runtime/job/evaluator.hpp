#pragma once

#include <map>
#include <optional>
#include <vector>

#include "job/items.hpp"
#include "job/syntax.hpp"

namespace tegula::job {

/// Holds a checked program's variables, and gives its expressions their values.
class Evaluator {
 public:
  explicit Evaluator(const Program& program);

  Dynamic evaluate(const Expression& expression);
  bool holds(const Expression& condition);
  /// What a loop runs over. A range is never made into a list here.
  Items items_of(const Expression& expression);
  Dynamic next_of(Items& items, Position position);

  void assign(const Expression& target, Dynamic value);
  void drop(const Slots& slots);

  /// The variables that have values, by name, for a checkpoint; and back.
  std::map<std::string, Dynamic> variables() const;
  void restore(std::map<std::string, Dynamic> values);

  /// Puts the blame for errors from now on, and for the nodes made from now on, on `position`.
  void move_to(Position position);
  Position position() const { return position_; }

 private:
  Dynamic& variable(const Expression& name);
  std::vector<Dynamic> evaluate_operands(const Expression& expression);
  Dynamic evaluate_unary(const Expression& expression);
  Dynamic evaluate_binary(const Expression& expression);
  Dynamic evaluate_comparison(const Expression& comparison);
  Dynamic evaluate_logical(const Expression& expression);
  Dynamic evaluate_subscript(const Expression& expression);
  Dynamic evaluate_slice(const Expression& slice);
  Dynamic evaluate_call(const Expression& call);
  Dynamic evaluate_text(const Expression& text);
  Dynamic evaluate_field(const Expression& field);

  const std::vector<std::string>& names_;
  std::vector<std::optional<Dynamic>> variables_;
  Position position_ = 0;
};

}  // namespace tegula::job
