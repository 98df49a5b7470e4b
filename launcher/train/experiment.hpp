#pragma once

#include <tegula/trainer.hpp>

#include "launcher/train/metrics.hpp"
#include "launcher/train/network.hpp"
#include "launcher/train/objective.hpp"

namespace tegula::launcher::train {

/// All that a config describes. Making one checks the config against the data, and writes nothing.
struct Experiment {
  explicit Experiment(Config given);
  Experiment(const Experiment&) = delete;
  Experiment& operator=(const Experiment&) = delete;

  /// Makes the samples ready to be read, with `folder` for those that must be unpacked, and
  /// refuses a label or an index that is out of range.
  void open_data(const std::string& folder);
  nn::Trainer make_trainer() const;

  /// Steps count from 0, through all epochs.
  Index batch_size(Index step) const;
  std::vector<Tensor> batch(Index step) const;

  /// Fills in the results on the test data, if there is any. False if a stop has cut that short.
  bool evaluate(EpochResult& result) const;

  Config config;
  nn::Optimizer optimizer;
  nn::Clipping clipping;
  Samples training;
  std::optional<Samples> test;
  Network network;
  Objective objective;
  Index steps_per_epoch;
  Index steps;
  nn::Schedule schedule;
};

}  // namespace tegula::launcher::train
