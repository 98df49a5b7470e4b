#pragma once

#include <tegula/executable.hpp>
#include <tegula/layers.hpp>

#include "launcher/train/config.hpp"
#include "launcher/train/samples.hpp"

namespace tegula::launcher::train {

/// A config's layers, sized for the data.
class Network {
 public:
  /// `inputs` is the type of all the samples together.
  Network(Config& config, const TensorType& inputs);

  const nn::Sequential& model() const { return model_; }
  /// For one sample.
  const Shape& output_shape() const { return output_shape_; }
  /// Where the first layer takes indices, reads the inputs and refuses one that is out of range.
  void check_values(const SampleFile& inputs) const;
  /// Runs a processor of `model` on samples as the files hold them.
  Tensor outputs(const nn::Model& processor, Tensor inputs) const;
  nn::Sequential inference_processor() const;
  void save_package(const std::string& path) const;

 private:
  Tensor prepared(Tensor inputs) const;

  nn::Sequential model_;
  Port feed_;
  Shape output_shape_;
  /// What the first layer takes.
  DType dtype_;
  double scale_;
  /// The least index and the one past the last, if it takes indices.
  std::optional<std::pair<Index, Index>> indices_;
};

}  // namespace tegula::launcher::train
