#pragma once

#include <string_view>
#include <vector>

#include <tegula/tensor.hpp>

namespace tegula {

/// The gradients of `scalar` at any tracked values: those that `track` returned, and those computed
/// from them. It gives zeros for one on which `scalar` does not depend. The results have no past.
std::vector<Tensor> grad_at(Tensor scalar, std::vector<Tensor> values);

struct Backpropagation {
  /// The function to name in errors.
  std::string_view name;
  /// Refuse a value that `track` did not return, or on which the scalar does not depend.
  bool is_strict;
  /// Give the results a past.
  bool is_recorded;
};

/// Walks the history of `scalar` from its end, and runs the rules that lie on a way to `values`.
std::vector<Tensor> backpropagate(const Backpropagation& how, Tensor scalar,
                                  std::vector<Tensor> values);

}  // namespace tegula
