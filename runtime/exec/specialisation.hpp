#pragma once

#include <map>
#include <memory>
#include <optional>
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
  /// The elements that it was made for, by position among the function's inputs: see known.hpp.
  std::map<std::size_t, std::vector<std::byte>> known{};
};

/// `values` are the inputs themselves, as far as they are at hand.
std::shared_ptr<const Specialisation> specialise(const Definition& definition,
                                                 std::vector<TensorType> inputs, int optimisation,
                                                 DeviceKind device,
                                                 const std::vector<Tensor>& values);

/// Whether the inputs and the variables hold the elements that `made` was made for.
bool has_known_elements(const Definition& definition, const Specialisation& made,
                        const std::vector<Tensor>& values);

/// The types of the targets, or nothing if the job needs an input's elements to tell.
std::optional<std::vector<TensorType>> try_types(const Definition& definition,
                                                 const std::vector<TensorType>& inputs);

/// Makes the job's calls on the values of the feeds and then all variables. Gives the targets and
/// then the variables' new values, whose positions it adds to `updated`.
std::vector<Tensor> call_definition(const Definition& definition, std::vector<Tensor> values,
                                    std::vector<std::size_t>& updated);

/// Refuses types that the feeds do not take.
void require_fit(const Definition& definition, const std::vector<TensorType>& inputs);

}  // namespace tegula::exec
