#pragma once

#include <tegula/optimizer.hpp>
#include <tegula/schedule.hpp>

#include "launcher/train/config_file.hpp"

namespace tegula::launcher::train {

/// The settings that must not change between a run and its resumption, by their dotted keys.
using Identity = std::map<std::string, std::string>;

/// A config whose keys are all known. Layers, loss and schedule depend on the data, so their
/// arguments are still to be read.
struct Config {
  Config(const std::string& path, const job::Params& overrides);

  /// Call once all has been read.
  Identity identity() const;
  std::string weights_file() const { return output + "/weights.safetensors"; }

  ConfigTables tables;
  Index seed;
  double scale;
  bool shuffle;
  DType dtype;
  std::vector<Settings> layers;
  Settings loss;
  std::optional<std::string> init_weights;
  Index epochs;
  Index batch;
  std::optional<Index> checkpoint_every;
  Index keep_checkpoints;
  std::optional<Index> shards;
  std::string output;
};

nn::Optimizer read_optimizer(Settings& table);
/// After `read_optimizer`.
nn::Clipping read_clipping(Settings& table);
/// `steps` is the length of the run.
nn::Schedule read_schedule(Settings& table, Index steps);

}  // namespace tegula::launcher::train
