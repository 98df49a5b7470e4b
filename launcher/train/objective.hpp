#pragma once

#include "launcher/train/samples.hpp"

namespace tegula::launcher::train {

/// A config's loss, fitted to the model's outputs.
class Objective {
 public:
  /// `output` is the model's shape for one sample.
  Objective(Settings& call, Shape output);

  /// Refuses labels whose shape does not suit the outputs.
  void check_shape(const SampleFile& labels) const;
  /// Reads the labels, and refuses one that is out of range.
  void check_values(const SampleFile& labels) const;

  /// Means over a batch, with labels as the files hold them.
  Tensor loss(Tensor outputs, Tensor labels) const;
  /// Holds no value for regression.
  Tensor accuracy(Tensor outputs, Tensor labels) const;

  enum class Task : std::uint8_t { classes, probabilities, logits, regression };

 private:
  /// The batch's axis that has the classes, if `labels` are class numbers that suit the outputs.
  std::optional<Index> class_axis(const Shape& labels) const;

  Shape output_;
  Task task_;
  std::function<Tensor(Tensor, Tensor)> loss_;
};

}  // namespace tegula::launcher::train
