#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <tegula/model.hpp>
#include <tegula/optimizer.hpp>
#include <tegula/schedule.hpp>

namespace tegula::nn {

/// Gives one floating number from a processor in training mode and the tensors of a batch.
/// It is called once for each shape of batch, on stand-ins, so it cannot read a tensor.
using LossFunction =
    std::function<Tensor(const AnyModel& processor, const std::vector<Tensor>& batch)>;

struct TrainerOptions {
  Schedule schedule{};
  Clipping clipping{};
  /// With the step's number, it decides what dropout draws.
  std::uint64_t seed{0};
  /// The parts into which a batch is cut along axis 0, which bounds the ranks that share its work.
  /// By default the batch's size decides. Results depend on it within rounding.
  std::optional<Index> shards{};
};

/// All that a run needs to go on with the same bits, on any number of ranks.
struct TrainerState {
  /// Parameters and buffers by their dotted names, and the optimiser's state as `NAME:SLOT`.
  std::map<std::string, Tensor> tensors{};
  Index steps{0};
};

/// Trains a model in place. A whole step is one function, compiled once for each shape of batch
/// and replayed. The weights have the same bits on any number of ranks.
class Trainer {
 public:
  /// Shares the parameters of `model`, so the model and its processors see each step's weights.
  Trainer(AnyModel model, LossFunction loss, Optimizer optimizer, TrainerOptions options = {});
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// Starts a step and gives its loss, from before the update. The tensors' first axes count the
  /// same samples. It waits only to stay within a few steps of the ranks.
  /// A step that fails changes nothing, and nor do those started behind it. Its error comes from
  /// its loss or from a later call here; the trainer then goes on from the last good step.
  Tensor step(std::vector<Tensor> batch);
  /// Waits for the steps so far, and throws what failed.
  void wait();

  /// The steps that have been started and are not known to have failed.
  Index steps() const;
  /// The learning rate of the next step.
  double learning_rate() const;

  /// Waits, and gives the state. Later steps leave its tensors as they are.
  TrainerState state();
  /// Takes the state of a trainer of the same model and optimiser. Refuses a missing or unknown
  /// name and another shape or type, and then changes nothing.
  void restore(const TrainerState& state);

 private:
  struct Inner;
  std::unique_ptr<Inner> inner_;
};

}  // namespace tegula::nn
