#pragma once

#include <string_view>
#include <vector>

#include "base/words.hpp"
#include "graph/history.hpp"

namespace tegula {

/// A function with kernels of its own for its value and its gradients. Higher derivatives come from
/// the composition that it stands for. Each is a constant of its family's file.
class FusedFunction {
 public:
  /// `settings` are the function's plain arguments, packed.
  using Value = Tensor (*)(std::vector<Tensor> inputs, const Words& settings);
  /// One for each of the first inputs. The others count as constants.
  using Gradients = std::vector<Tensor> (*)(std::vector<Tensor> inputs, Tensor gradient,
                                            const Words& settings);

  FusedFunction(Value composed, Value value, Gradients gradients);
  FusedFunction(const FusedFunction&) = delete;
  FusedFunction& operator=(const FusedFunction&) = delete;

  /// Only for use within another call.
  Tensor operator()(std::vector<Tensor> inputs, const Words& settings) const;

 private:
  static void first_order(Backward& step);
  static void second_order(Backward& step);
  static const Gradient rules[2];

  Value composed_;
  Value value_;
  Gradients gradients_;
  Index number_;
};

}  // namespace tegula
