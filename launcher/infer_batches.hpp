#pragma once

#include <string>
#include <vector>

#include <tegula/executable.hpp>

namespace tegula::launcher {

/// Inputs that go through an executable some rows at a time.
class Batches {
 public:
  /// Refuses inputs that cannot be cut, and targets that cannot be joined. Computes nothing.
  Batches(const Executable& executable, std::vector<Tensor> inputs, Index batch);

  /// Writes one .npy file for each target, once all batches have succeeded.
  void run_into(const std::vector<std::string>& paths) const;

 private:
  std::vector<TensorType> output_types(Index rows) const;

  const Executable& executable_;
  std::vector<Tensor> inputs_;
  /// The others go to every run whole.
  std::vector<bool> is_cut_;
  Index rows_ = 0;
  Index batch_;
  std::vector<TensorType> joined_;
};

}  // namespace tegula::launcher
