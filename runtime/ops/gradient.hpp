#pragma once

#include <span>
#include <vector>

#include "graph/call.hpp"
#include "graph/history.hpp"
#include "ops/arguments.hpp"

// Gradient rules. A rule is found by the name that its function gives to `Call`, and is written in
// ordinary tensor calls, so that it can be differentiated in its turn:
//
//   // For each parameter, the values that its gradient reads.
//   const Gradient divide_rule{"divide", {{1}, {1, the_result}}, [](Backward& step) {
//     const Tensor share = step.gradient() / step.tensor(1);
//     if (step.wants(0)) step.give(0, share);
//     if (step.wants(1)) step.give(1, -share * step.result());
//   }};
//   const Gradient declared_without_one{"opaque"};
//
// A function without a rule is differentiated through the calls that it makes. If it makes a node
// of its own from a tracked value, `grad` refuses to go through it.

namespace tegula {

/// What a rule works with. `item` counts the tensors of a parameter that is a list.
class Backward {
 public:
  /// `gradients` has a place for each result, and `wanted` for each of the record's inputs. Unless
  /// `is_recorded`, the values that the rule gets have no history.
  Backward(std::shared_ptr<const Record> record, std::vector<Tensor> gradients,
           std::vector<bool> wanted, bool is_recorded);

  /// The gradient of a result, in that result's shape and type. Zeros if nothing used the result.
  Tensor gradient(std::size_t result = 0) const;
  bool has_gradient(std::size_t result) const { return gradients_[result].has_value(); }
  std::size_t result_count() const { return gradients_.size(); }

  /// These are there only if the rule has said that a wanted gradient needs them.
  Tensor result(std::size_t result = 0) const;
  Tensor tensor(std::size_t parameter, std::size_t item = 0) const;

  /// An argument that is no tensor, as any type that `from_dynamic` knows.
  template <class T>
  T plain(std::size_t parameter) const {
    return from_dynamic<T>(record_->arguments[parameter], {record_->name, "argument"});
  }
  /// How many tensors an argument holds: none if it is a number or None.
  std::size_t tensor_count(std::size_t parameter) const;
  const Grid& grid(std::size_t parameter, std::size_t item = 0) const;
  const Shape& shape(std::size_t parameter, std::size_t item = 0) const;
  DType dtype(std::size_t parameter, std::size_t item = 0) const;

  /// Whether a tracked argument is the result of the step `name`.
  bool comes_from(std::size_t parameter, std::string_view name) const;

  /// A rule runs only if some gradient is wanted, so one with a single tensor need not ask.
  bool wants(std::size_t parameter, std::size_t item = 0) const;
  /// Hands over an argument's gradient, once. It is summed over the axes along which the argument
  /// was broadcast, and converted to the argument's type. One that is never given is zero.
  void give(std::size_t parameter, Tensor gradient) { give(parameter, 0, std::move(gradient)); }
  void give(std::size_t parameter, std::size_t item, Tensor gradient);

  /// What the rule gave, with a place for each of the record's inputs.
  std::vector<Tensor> take_given() { return std::move(given_); }

 private:
  std::size_t input_of(std::size_t parameter, std::size_t item) const;

  std::shared_ptr<const Record> record_;
  std::vector<Tensor> gradients_;
  std::vector<bool> wanted_;
  std::vector<Tensor> given_;
  bool is_recorded_;
};

/// The rule of a function whose result does not depend on its arguments' values.
Gradient constant_function(std::string_view name);
/// The rule of a function that only converts, stretches or places its first argument.
Gradient unchanged_function(std::string_view name);

/// `value` in every element of `grid`. Unlike `full`, it fuses with its readers.
Tensor fused_constant(Scalar value, DType dtype, const Grid& grid = {});

/// As `broadcast_to`, with the cuts of `grid`, and fuses with its readers. Only for rules.
Tensor stretch(Tensor x, const Grid& grid);

}  // namespace tegula
