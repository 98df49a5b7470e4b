#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <tegula/trainer.hpp>

#include "ops/compiled_function.hpp"

namespace tegula::nn {

/// What a trainer was given.
struct Training {
  AnyModel model;
  LossFunction loss;
  Optimizer optimizer;
  TrainerOptions options;
};

/// One training step for one shape of batch. Its inputs are the batch, the rate, the key and the
/// `variables`. Its outputs are the loss and the new values of the `updated` variables.
class CompiledStep {
 public:
  /// `variables` are those of the parameters and their state. Others that the loss uses join them.
  CompiledStep(const Training& training, const std::vector<Tensor>& batch,
               std::vector<Variable> variables);

  bool takes(const std::vector<Tensor>& batch) const;
  /// Parameters with equal counts of updates share the optimiser's scalars. This is false once the
  /// program has made such counts differ.
  bool counts_still_agree() const;
  const CompiledFunction& function() const { return *function_; }
  const std::vector<Variable>& variables() const { return variables_; }

  struct Update {
    std::size_t variable;
    std::size_t output;
  };
  const std::vector<Update>& updated() const { return updated_; }

 private:
  std::vector<Tensor> trace(const Training& training, std::vector<Tensor> inputs);

  std::size_t batch_size_;
  std::vector<Variable> variables_;
  std::vector<Update> updated_;
  /// By the name of its variable, each parameter's count when this was compiled.
  std::map<std::string, Index> first_counts_;
  /// The variables of the counts that the step advances, by that first count.
  std::map<Index, std::vector<Variable>> equal_counts_;
  std::optional<CompiledFunction> function_;
};

}  // namespace tegula::nn
