#pragma once

#include <memory>
#include <vector>

#include "exec/definition.hpp"
#include "ops/compiled_function.hpp"

namespace tegula::exec {

/// A definition's job for inputs of fixed types.
struct Specialisation {
  std::vector<TensorType> inputs;
  int optimisation;
  DeviceKind device;
  /// From the feeds and then all variables, to the targets and then the variables in `updated`.
  CompiledFunction function;
  /// Positions among the definition's variables.
  std::vector<std::size_t> updated;
};

std::shared_ptr<const Specialisation> specialise(const Definition& definition,
                                                 std::vector<TensorType> inputs, int optimisation,
                                                 DeviceKind device);

/// Makes the job's calls on the values of the feeds and then all variables. Gives the targets and
/// then the variables' new values, whose positions it adds to `updated`.
std::vector<Tensor> call_definition(const Definition& definition, std::vector<Tensor> values,
                                    std::vector<std::size_t>& updated);

/// Refuses types that the feeds do not take.
void require_fit(const Definition& definition, const std::vector<TensorType>& inputs);

}  // namespace tegula::exec
