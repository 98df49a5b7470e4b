#pragma once

#include <tegula/user_op.hpp>

#include "launcher/train/settings.hpp"
#include "launcher/train/shuffle.hpp"

namespace tegula::launcher::train {

inline Shape sample_shape(const Shape& batch) { return {batch.begin() + 1, batch.end()}; }

/// An array of the config's data. Its first axis counts samples, which are read from a file as they
/// are needed and are never held whole.
class SampleFile {
 public:
  /// Learns the array's type.
  SampleFile(Settings& data, const std::string& key);

  const TensorType& type() const { return type_; }
  Index count() const { return type_.shape[0]; }
  /// "run.toml:4: data.labels: y.npy", to start a message.
  const std::string& where() const { return where_; }

  /// Unpacks it into `folder`, unless it is one file that holds the samples plainly.
  void open(const std::string& folder);
  /// After `open`.
  const Tensor& whole() const { return whole_; }

 private:
  Tensor load_array() const;

  std::string key_;
  std::string place_;
  std::vector<std::string> paths_;
  std::string where_;
  TensorType type_;
  Tensor whole_;
};

/// Inputs with their labels.
struct Samples {
  /// Of the keys `inputs` and `labels` after `prefix`.
  Samples(Settings& data, const std::string& prefix);

  Index count() const { return inputs.count(); }
  void open(const std::string& folder);
  /// The inputs and labels at `count` places from `first` on, in the order of `shuffle` if there is
  /// one, and in tiles of `tile_rows` samples.
  std::vector<Tensor> batch(Index first, Index count, Index tile_rows,
                            const std::optional<Shuffle>& shuffle = {}) const;

  SampleFile inputs;
  SampleFile labels;
};

/// Nothing if the config has none. Refuses samples of other shapes than those of `training`.
std::optional<Samples> test_samples(Settings& data, const Samples& training);

/// Refuses the file unless `is_right` of its values is true throughout, and names the first sample
/// where it is not.
void require_all(const SampleFile& file, const std::function<Tensor(Tensor)>& is_right,
                 std::string_view expected);
/// The same for whole numbers from `least` to below `end`.
void require_indices(const SampleFile& file, Index least, Index end, std::string_view what);

}  // namespace tegula::launcher::train
