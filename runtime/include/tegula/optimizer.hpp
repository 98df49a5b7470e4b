#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tegula/tensor.hpp>

// Options and results are those of `torch.optim`. An option out of range is refused by name.

namespace tegula::nn {

class Model;

struct WeightAndState {
  Tensor weight{};
  /// One tensor for each of the optimiser's `state_names`.
  std::vector<Tensor> state{};
};

/// One step's update, for any weight. It is elementwise, and its results keep the weight's cuts.
using WeightUpdate = std::function<WeightAndState(WeightAndState before, Tensor gradient)>;

/// A rule that turns gradients into new weights. It holds no state, so copies are alike.
class Optimizer {
 public:
  /// Gets the step and the rate as float64 scalars. Its update gets a weight, state and gradient of
  /// one type, float32 or float64, and with the same cuts.
  using Rule = std::function<WeightUpdate(const Tensor& step, const Tensor& rate)>;

  /// For a rule of your own.
  Optimizer(std::string name, double lr, std::vector<std::string> state_names, Rule rule);

  const std::string& name() const { return name_; }
  /// The learning rate that a schedule scales.
  double lr() const { return lr_; }
  const std::vector<std::string>& state_names() const { return state_names_; }
  /// Zeros, cut as `weight` is. They are float32 for a narrower weight.
  std::vector<Tensor> first_state(const Tensor& weight) const;

  /// The update that follows `step` earlier ones, so the first has step 0. Both arguments have one
  /// element, and may be feeds. Call it once for all weights, which then share its scalars.
  WeightUpdate at(Tensor step, Tensor rate) const;

  /// Updates each of the model's parameters that has a gradient, at `rate` or else at `lr()`. Each
  /// parameter keeps its state, and its count of steps as "step".
  void step(const Model& model, std::optional<double> rate = {}) const;

 private:
  std::string name_;
  double lr_;
  std::vector<std::string> state_names_;
  Rule rule_;
};

struct SgdOptions {
  double lr{1e-3};
  double momentum{0};
  double dampening{0};
  bool nesterov{false};  ///< Needs momentum, and no dampening.
  double weight_decay{0};
};
Optimizer sgd(const SgdOptions& options = {});

struct AdagradOptions {
  double lr{1e-2};
  double lr_decay{0};
  double initial_accumulator_value{0};
  double eps{1e-10};
  double weight_decay{0};
};
Optimizer adagrad(const AdagradOptions& options = {});

struct RmspropOptions {
  double lr{1e-2};
  double alpha{0.99};
  double eps{1e-8};
  double momentum{0};
  bool centered{false};
  double weight_decay{0};
};
Optimizer rmsprop(const RmspropOptions& options = {});

struct AdamOptions {
  double lr{1e-3};
  double beta1{0.9};
  double beta2{0.999};
  double eps{1e-8};
  double weight_decay{0};  ///< So much of the weight joins its gradient.
};
Optimizer adam(const AdamOptions& options = {});
Optimizer radam(const AdamOptions& options = {});

struct AdamwOptions {
  double lr{1e-3};
  double beta1{0.9};
  double beta2{0.999};
  double eps{1e-8};
  double weight_decay{0.01};  ///< Each step shrinks the weight by this share of the rate.
  /// bullet's variant: no bias correction, and a `weight_limit` of 1.98 unless one is given.
  bool bullet{false};
  std::optional<double> weight_limit{};  ///< New weights are clamped to plus or minus this.
};
Optimizer adamw(const AdamwOptions& options = {});

struct RangerOptions {
  double lr{1e-3};
  double beta1{0.95};
  double beta2{0.999};
  double eps{1e-5};
  double weight_decay{0};  ///< As in AdamW.
  double alpha{0.5};
  Index k{6};
  std::optional<double> weight_limit{};  ///< As in AdamW.
};
/// RAdam with Lookahead: after each `k` steps, a weight keeps only `alpha` of the way that it has
/// gone in them.
Optimizer ranger(const RangerOptions& options = {});

/// Limits on gradients. Where both are given, the one on values comes first.
struct Clipping {
  /// All gradients shrink alike until their joint 2-norm is within this, as in `clip_grad_norm_`.
  std::optional<double> max_norm{};
  /// Each element is clamped to plus or minus this.
  std::optional<double> max_value{};
};

/// Waits for nothing, so it can be compiled. Without limits the gradients stay as they are.
std::vector<Tensor> clip_gradients(std::vector<Tensor> gradients, const Clipping& limits);
/// The same for the gradients that a model's parameters hold.
void clip_gradients(const Model& model, const Clipping& limits);

}  // namespace tegula::nn
