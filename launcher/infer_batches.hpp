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
  void choose_free_inputs();
  void choose_fixed_inputs();
  void count_rows();
  /// Stand-ins for a batch of so many rows.
  std::vector<Tensor> example(Index rows) const;
  /// The targets' types, once batches of so many rows are joined.
  std::vector<TensorType> joined_types(std::vector<TensorType> types, Index rows) const;
  void require_joinable(const std::vector<TensorType>& types, Index rows) const;
  void try_another_length() const;

  const Executable& executable_;
  std::vector<Tensor> inputs_;
  /// The others go to every run whole.
  std::vector<bool> is_cut_;
  /// Otherwise a run takes exactly `batch_` rows.
  bool rows_are_free_;
  Index rows_ = 0;
  Index batch_;
  std::vector<TensorType> joined_;
};

}  // namespace tegula::launcher
