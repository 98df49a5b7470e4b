#pragma once

#include <vector>

#include "exec/definition.hpp"
#include "ops/compiled_function.hpp"

// Which executables are tuned for inference, and how their feeds are cut: see `ops/inference.hpp`.

namespace tegula::exec {

/// The job function that asks for it.
constexpr const char* tuning_function = "tune_for_inference";

/// A job that takes gradients is not, even if it asks.
bool is_tuned(const Definition& definition);

struct FeedCuts {
  std::vector<ValueType> types;
  /// 0 if the feeds have their default cuts.
  Index shards = 0;
};

/// They depend on the inputs' types, the device and `--tile` alone.
FeedCuts cut_feeds(const Definition& definition, const std::vector<TensorType>& inputs,
                   DeviceKind device);

}  // namespace tegula::exec
